//! Split DWARF. The program keeps its line tables, and each unit's functions are in a `.dwo` file
//! or in a `.dwp` package of those.

use std::rc::Rc;
use std::sync::Arc;

use addr2line::SplitDwarfLoad;
use gimli::{DwarfPackage, DwarfPackageSections, EndianSlice, SectionId};

use super::{Files, Loaded, Parsed, Section, Slice, endian};
use object::Object;

use crate::symbols::{Binary, Companion};

/// The unit that `wanted` describes, which is one of `binary`.
pub(super) fn load<'a>(
    binary: &Binary,
    files: &'a Files,
    parsed: &Parsed<'a>,
    wanted: &SplitDwarfLoad<Slice<'a>>,
) -> Option<Arc<gimli::Dwarf<Slice<'a>>>> {
    let text = |slice: Option<Slice>| slice.map(|it| it.to_string_lossy().into_owned());
    let object = Companion::SplitUnit {
        path: text(wanted.path).unwrap_or_default(),
        folder: text(wanted.comp_dir).unwrap_or_default(),
    };

    let packages = parsed.packages.get_or_init(|| {
        let candidates = binary.companions.candidates(binary, &Companion::Package);
        let open = |file: Rc<Binary>| Some((file.clone(), open_package(files, &file)?));
        candidates.into_iter().filter_map(open).collect()
    });
    let in_package = packages.iter().find_map(|(file, package)| {
        let unit = package.find_cu(wanted.dwo_id, &wanted.parent).ok()??;
        Some((file.clone(), unit))
    });
    let found = in_package.or_else(|| {
        let mut candidates = binary.companions.candidates(binary, &object).into_iter();
        candidates.find_map(|file| Some((file.clone(), open_object(files, &file, wanted)?)))
    });

    binary
        .companions
        .note(&object, found.as_ref().map(|(file, _)| file));
    found.map(|(_, unit)| Arc::new(unit))
}

fn open_package<'a>(files: &'a Files, package: &Binary) -> Option<DwarfPackage<Slice<'a>>> {
    let content = package.content();
    let file = object::File::parse(content).ok()?;
    // The package's index has each unit's part of every section, so none can be left out.
    let load = |id: SectionId| match id.dwo_name().and_then(|name| file.section_by_name(name)) {
        Some(section) => Section::within_limits(content, &section).ok_or(gimli::Error::Io),
        None => Ok(Section::InFile(0..0)),
    };
    let loaded = &*files.packages.alloc(Loaded {
        bytes: package.bytes(),
        endian: endian(&file),
        sections: DwarfPackageSections::load(load).ok()?,
    });
    let empty = EndianSlice::new(&[], loaded.endian);
    loaded
        .sections
        .borrow(|section| loaded.slice(section), empty)
        .ok()
}

/// The unit in a `.dwo` file, unless that is from another compilation.
fn open_object<'a>(
    files: &'a Files,
    object: &Binary,
    wanted: &SplitDwarfLoad<Slice<'a>>,
) -> Option<gimli::Dwarf<Slice<'a>>> {
    let loaded = &*files.split.alloc(Loaded::read(object.bytes()).ok()?);
    let mut dwarf = loaded.dwarf();
    dwarf.make_dwo(&wanted.parent);

    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    (unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
}
