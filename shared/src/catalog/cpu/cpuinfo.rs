//! CPU ids from the text of /proc/cpuinfo.

use std::collections::HashMap;

use crate::catalog::number;

/// The distinct CPU ids in /proc/cpuinfo, or in `lscpu`'s output on x86, in order. A big.LITTLE
/// machine has several.
pub fn cpu_ids(cpuinfo: &str) -> Vec<String> {
    let mut ids = Vec::new();
    let mut fields = HashMap::new();
    let mut end_of_cpu = |fields: &mut Fields| {
        let id = [x86, arm, power, riscv, s390]
            .iter()
            .find_map(|read| read(fields));
        ids.extend(id.filter(|id| !ids.contains(id)));
        fields.clear();
    };
    for (name, value) in cpuinfo
        .trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| line.split_once(':'))
    {
        let name = name.trim().to_ascii_lowercase().replace('_', " ");
        if fields.contains_key(&name) {
            end_of_cpu(&mut fields);
        }
        fields.insert(name, value.trim());
    }
    end_of_cpu(&mut fields);
    ids
}

/// A CPU id as the header of a perf.data has it. On x86 that is `GenuineIntel,6,85,4`, and
/// `perf annotate` refuses the map files' `GenuineIntel-6-55-4`.
pub fn perf_header_id(id: &str) -> String {
    let convert = || {
        let (vendor, numbers) = id.split_once('-')?;
        let mut numbers = numbers.split('-');
        let family: u32 = numbers.next()?.parse().ok()?;
        let model = u32::from_str_radix(numbers.next()?, 16).ok()?;
        let stepping = u32::from_str_radix(numbers.next().unwrap_or("0"), 16).ok()?;
        Some(format!("{vendor},{family},{model},{stepping}"))
    };
    convert().unwrap_or_else(|| id.into())
}

/// A CPU id in the form of the kernel's map files, from that form or from a perf.data's.
pub fn map_file_id(id: &str) -> String {
    let convert = || {
        let [vendor, family, model, stepping] = id.split(',').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [family, model, stepping] = [family, model, stepping].map(number);
        Some(format!("{vendor}-{}-{:X}-{:X}", family?, model?, stepping?))
    };
    convert().unwrap_or_else(|| id.into())
}

type Fields<'a> = HashMap<String, &'a str>;

fn numeric(fields: &Fields, name: &str) -> Option<u64> {
    number(fields.get(name)?)
}

fn x86(fields: &Fields) -> Option<String> {
    let family = numeric(fields, "cpu family")?;
    let model = numeric(fields, "model")?;
    let stepping = numeric(fields, "stepping")
        .map(|stepping| format!("-{stepping:X}"))
        .unwrap_or_default();
    Some(format!(
        "{}-{family}-{model:X}{stepping}",
        fields.get("vendor id")?
    ))
}

fn arm(fields: &Fields) -> Option<String> {
    let [implementer, variant, part, revision] =
        ["cpu implementer", "cpu variant", "cpu part", "cpu revision"]
            .map(|name| numeric(fields, name));
    let midr = implementer? << 24
        | variant.unwrap_or(0) << 20
        | 0xf << 16
        | part? << 4
        | revision.unwrap_or(0);
    Some(format!("{midr:#018x}"))
}

/// From `revision : 2.2 (pvr 004e 1202)`.
fn power(fields: &Fields) -> Option<String> {
    let (_, register) = fields.get("revision")?.split_once("(pvr ")?;
    Some(format!("0x{}", register.replace([' ', ')'], "")))
}

fn riscv(fields: &Fields) -> Option<String> {
    let [vendor, design, version] =
        ["mvendorid", "marchid", "mimpid"].map(|name| numeric(fields, name));
    Some(format!("{:#x}-{:#x}-{:#x}", vendor?, design?, version?))
}

/// From `processor 0: version = FF,  identification = 0133E8,  machine = 8561`.
fn s390(fields: &Fields) -> Option<String> {
    Some(format!(
        "IBM,{}",
        fields.get("processor 0")?.split_once("machine = ")?.1
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_architecture_gives_its_id() {
        let x86 = "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\nmodel name\t: X\nstepping\t: 8\n\n";
        for (text, id) in [
            (x86.repeat(3).as_str(), "GenuineIntel-6-8F-8"),
            (
                &x86.replace('\n', "\r\n\r\n").to_uppercase(),
                "GENUINEINTEL-6-8F-8",
            ),
            (
                "Vendor ID:  AuthenticAMD\n  CPU family:  25\n  Model:  17\n  Stepping:  1",
                "AuthenticAMD-25-11-1",
            ),
            ("cpu : POWER9\nrevision : 2.2 (pvr 004e 1202)", "0x004e1202"),
            (
                "mvendorid : 0x489\nmarchid : 0x8000000000000007\nmimpid : 0x4210427",
                "0x489-0x8000000000000007-0x4210427",
            ),
            (
                "processor 0: version = FF,  identification = 0133E8,  machine = 8561",
                "IBM,8561",
            ),
        ] {
            assert_eq!(cpu_ids(text), [id]);
        }
    }

    #[test]
    fn only_an_x86_id_has_another_form_in_a_recording() {
        assert_eq!(
            perf_header_id("GenuineIntel-6-55-B"),
            "GenuineIntel,6,85,11"
        );
        assert_eq!(map_file_id("GenuineIntel,6,85,11"), "GenuineIntel-6-55-B");
        for id in ["0x00000000414fd0c1", "0x489-0x8-0x42", "IBM,8561,703,T01"] {
            assert_eq!([perf_header_id(id), map_file_id(id)], [id; 2]);
        }
    }

    #[test]
    fn big_and_little_cores_are_both_found() {
        let core = |part| {
            format!(
                "processor : 0\nCPU implementer : 0x41\nCPU variant : 0x4\nCPU part : {part}\nCPU revision : 1\n"
            )
        };
        let text = [core("0xd05"), core("0xd05"), core("0xd0b")].concat();
        assert_eq!(cpu_ids(&text), ["0x00000000414fd051", "0x00000000414fd0b1"]);
        assert!(cpu_ids("model : of another kind").is_empty());
    }
}
