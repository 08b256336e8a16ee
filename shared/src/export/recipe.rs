//! The commands that take an export through to a faster program, and what they need of its build.

use object::{Object, ObjectSegment};
use serde::{Deserialize, Serialize};

use super::ExportFormat;
use crate::address::ModuleId;
use crate::report::{Symbolized, source_files};
use crate::symbols::Binary;
use crate::text::{printable, shell_word};

/// How to use an export.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recipe {
    /// For a shell in the folder of the program, its sources and the export, in order.
    pub commands: Vec<String>,
    /// What the program's build lacks, each with its cure.
    pub needs: Vec<String>,
    /// What the tools themselves must be.
    pub versions: Option<String>,
}

/// What a program's file shows of how it was built.
struct Build {
    has_symbols: bool,
    has_relocations: bool,
    has_lines: bool,
    has_dwarf_5: bool,
    /// Whether the code is further from the first segment in memory than in the file, as lld puts
    /// it.
    has_shifted_code: bool,
}

impl Build {
    fn of(program: &Binary) -> Option<Build> {
        let file = object::File::parse(program.content()).ok()?;
        let has = |name| file.section_by_name(name).is_some();
        let shift = |it: &object::Segment| it.address().wrapping_sub(it.file_range().0);
        let first = shift(&file.segments().next()?);
        let mut code = file.segments().filter(|it| it.permissions().executable());

        Some(Build {
            has_symbols: has(".symtab"),
            has_relocations: has(".rela.text") || has(".rel.text"),
            has_lines: file.has_debug_symbols(),
            has_dwarf_5: has(".debug_line_str") || has(".debug_rnglists"),
            has_shifted_code: code.any(|segment| shift(&segment) != first),
        })
    }

    fn needs(&self, format: ExportFormat, name: &str) -> Vec<String> {
        use ExportFormat::{Autofdo, Bolt, Llvm};
        let checks = [
            (
                format == Bolt && !self.has_symbols,
                "is stripped, and BOLT refuses that. Give BOLT the same build with its symbols.",
            ),
            (
                format == Bolt && !self.has_relocations,
                "has no relocations, so BOLT can reorder its blocks but not its functions. For \
                 both, link with `-Wl,--emit-relocs` and record again.",
            ),
            (
                matches!(format, Autofdo | Llvm) && !self.has_lines,
                "has no debug information in it, so the profile would be empty. Use the same \
                 build before it was stripped, or build with `-g` and record again.",
            ),
            (
                format == Autofdo && self.has_dwarf_5,
                "has DWARF 5, of which create_gcov 0.19, as in Debian, makes an empty profile. \
                 Build with `-gdwarf-4` and record again.",
            ),
            (
                format == Autofdo && self.has_shifted_code,
                "has its segments laid out as lld does, of which create_gcov 0.19, as in Debian, \
                 makes an empty profile. Link with `-Wl,-z,separate-code`, which for Rust is \
                 `-Clink-arg=-Wl,-z,separate-code`, and record again.",
            ),
        ];
        let failed = checks.into_iter().filter(|(fails, _)| *fails);
        failed.map(|(_, why)| format!("{name} {why}")).collect()
    }
}

/// The extension of a module's C++ or Rust sources, or else that of C.
fn source_extension(symbolized: &Symbolized, module: ModuleId) -> &'static str {
    let files = source_files(symbolized, module);
    let is_used = |extension: &&str| files.iter().any(|file| file.ends_with(extension));
    let known = [".rs", ".cpp", ".cc", ".cxx"];
    known.into_iter().find(is_used).unwrap_or(".c")
}

/// How to use the export of `module` that was saved as `file`.
pub fn recipe(
    symbolized: &Symbolized,
    format: ExportFormat,
    module: ModuleId,
    file: &str,
) -> Recipe {
    let name = symbolized.module_name(module);
    let path = format!("./{name}");
    let program = shell_word(&path);
    let file = shell_word(file);
    let image = symbolized.image(module);
    let build = image.program.as_deref().and_then(Build::of);

    let extension = source_extension(symbolized, module);
    let is_rust = extension == ".rs";
    let (gcc, clang) = match extension {
        ".c" => ("gcc", "clang"),
        _ => ("g++", "clang++"),
    };
    let compile =
        |compiler, flags: &str| format!("{compiler} -O2 -g {flags} *{extension} -o optimized");
    let cargo = |flags: &str| format!("RUSTFLAGS={} cargo build --release", shell_word(flags));

    let mut recipe = Recipe::default();
    match format {
        ExportFormat::Bolt => {
            let mut command =
                format!("llvm-bolt {program} --pa -p {file} -o optimized -reorder-blocks=ext-tsp");
            if build.as_ref().is_some_and(|build| build.has_relocations) {
                command += " -reorder-functions=cdsort";
            }
            recipe.commands.push(command);
        }
        ExportFormat::Llvm => {
            recipe.commands.push(format!(
                "llvm-profgen --binary={program} --unsymbolized-profile={file} \
                 --output=profile.prof"
            ));
            if is_rust {
                let build = cargo("-Zprofile-sample-use=profile.prof");
                recipe.commands.push(build);
                recipe.versions = Some("Only a nightly Rust takes a sampled profile.".into());
            } else {
                let build = compile(clang, "-fprofile-sample-use=profile.prof");
                recipe.commands.push(build);
            }
        }
        ExportFormat::Autofdo => {
            let has_ranges = !symbolized.profile().ranges_of(module).is_empty();
            recipe.commands.push(format!(
                "create_gcov --profiler=text --binary={program} --profile={file} \
                 --use_lbr={has_ranges} --gcov_version=2 --gcov=profile.afdo"
            ));
            if !is_rust {
                let build = compile(gcc, "-fauto-profile=profile.afdo");
                recipe.commands.push(build);
            }
            recipe.versions = Some(
                "GCC 12 rejects what create_gcov 0.19, as in Debian, writes: it needs a \
                 create_gcov from after July 2021. With 0.19, use GCC 11 or older, and \
                 `--gcov_version=1`."
                    .into(),
            );
        }
        ExportFormat::Order if is_rust => recipe.commands.push(cargo(&format!(
            "-Clink-arg=-fuse-ld=lld -Clink-arg=-Wl,--symbol-ordering-file={file}"
        ))),
        ExportFormat::Order => recipe.commands.push(compile(
            gcc,
            &format!("-ffunction-sections -fuse-ld=lld -Xlinker --symbol-ordering-file={file}"),
        )),
    }

    let name = printable(name);
    recipe.needs = match build {
        Some(build) => build.needs(format, &name),
        None => vec![format!(
            "{name} is not at hand, so whether its build suits these commands is unknown."
        )],
    };
    recipe
}
