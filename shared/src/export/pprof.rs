//! pprof's format: a `Profile` of its `profile.proto`, compressed with gzip.

use std::io::{self, Write};

use flate2::write::GzEncoder;
use foldhash::HashMap;
use prost::Message;

use crate::address::ModuleId;
use crate::profile::FrameId;
use crate::report::Symbolized;
use crate::report::stacks::{FunctionId, NamedStacks};
use crate::session::spelling;

/// The messages and fields that are written, under the numbers that the format gives them. A string
/// is an index into the profile's strings, and an id counts from 1.
mod proto {
    use prost::Message;

    #[derive(Message)]
    pub struct Profile {
        #[prost(message, repeated, tag = "1")]
        pub sample_types: Vec<ValueType>,
        #[prost(message, repeated, tag = "2")]
        pub samples: Vec<Sample>,
        #[prost(message, repeated, tag = "3")]
        pub mappings: Vec<Mapping>,
        #[prost(message, repeated, tag = "4")]
        pub locations: Vec<Location>,
        #[prost(message, repeated, tag = "5")]
        pub functions: Vec<Function>,
        #[prost(string, repeated, tag = "6")]
        pub strings: Vec<String>,
        #[prost(int64, tag = "10")]
        pub duration_nanoseconds: i64,
    }

    #[derive(Message)]
    pub struct ValueType {
        #[prost(uint64, tag = "1")]
        pub name: u64,
        #[prost(uint64, tag = "2")]
        pub unit: u64,
    }

    #[derive(Message)]
    pub struct Sample {
        /// The innermost first.
        #[prost(uint64, repeated, tag = "1")]
        pub location_ids: Vec<u64>,
        #[prost(int64, repeated, tag = "2")]
        pub values: Vec<i64>,
    }

    #[derive(Message)]
    pub struct Mapping {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "3")]
        pub memory_limit: u64,
        #[prost(uint64, tag = "5")]
        pub file: u64,
        #[prost(uint64, tag = "6")]
        pub build_id: u64,
        /// Keeps pprof from naming the addresses anew.
        #[prost(bool, tag = "7")]
        pub has_functions: bool,
        #[prost(bool, tag = "8")]
        pub has_files: bool,
        #[prost(bool, tag = "9")]
        pub has_lines: bool,
        #[prost(bool, tag = "10")]
        pub has_inlined_frames: bool,
    }

    #[derive(Message)]
    pub struct Location {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "2")]
        pub mapping_id: u64,
        #[prost(uint64, tag = "3")]
        pub address: u64,
        /// The innermost first.
        #[prost(message, repeated, tag = "4")]
        pub lines: Vec<Line>,
    }

    #[derive(Message)]
    pub struct Line {
        #[prost(uint64, tag = "1")]
        pub function_id: u64,
        #[prost(uint64, tag = "2")]
        pub line: u64,
    }

    #[derive(Message)]
    pub struct Function {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "2")]
        pub name: u64,
        #[prost(uint64, tag = "4")]
        pub file: u64,
    }
}

pub(super) fn write(
    symbolized: &Symbolized,
    module: Option<ModuleId>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut builder = Builder::new(symbolized);
    let stacks = &symbolized.profile().stacks;
    let named = symbolized.named_stacks();

    for (sum, named_sum) in stacks.sums.iter().zip(&named.sums) {
        let Some(named_sum) =
            named_sum.filter(|it| named.is_sampled_in(it.node.0 as usize, module))
        else {
            continue;
        };
        let mut location_ids: Vec<u64> = stacks
            .frames_of(sum.stack)
            .map(|frame| builder.location(frame))
            .collect();
        if location_ids.is_empty() {
            location_ids.push(builder.marker(FunctionId::UNKNOWN));
        }
        if named_sum.cause.is_some() {
            location_ids.push(builder.marker(FunctionId::INCOMPLETE));
        }
        let values =
            [sum.sum.samples, sum.sum.period].map(|value| value.try_into().unwrap_or(i64::MAX));
        builder.profile.samples.push(proto::Sample {
            location_ids,
            values: values.into(),
        });
    }

    let mut gzip = GzEncoder::new(out, flate2::Compression::fast());
    gzip.write_all(&builder.profile.encode_to_vec())?;
    gzip.finish().map(drop)
}

struct Builder<'a> {
    symbolized: &'a Symbolized,
    named: &'a NamedStacks,
    profile: proto::Profile,
    strings: HashMap<String, u64>,
    /// By function and the string of its file.
    functions: HashMap<(FunctionId, u64), u64>,
    locations: HashMap<FrameId, u64>,
    markers: HashMap<FunctionId, u64>,
}

impl<'a> Builder<'a> {
    fn new(symbolized: &'a Symbolized) -> Self {
        let mut builder = Builder {
            symbolized,
            named: symbolized.named_stacks(),
            profile: proto::Profile::default(),
            strings: HashMap::default(),
            functions: HashMap::default(),
            locations: HashMap::default(),
            markers: HashMap::default(),
        };
        // The format wants the empty string first.
        builder.string("");

        // pprof shows the last type unless it is told otherwise.
        let event = &symbolized.event().name;
        let unit = if spelling::is_clock(event) {
            "nanoseconds"
        } else {
            "count"
        };
        for (name, unit) in [("samples", "count"), (event, unit)] {
            let sample_type = proto::ValueType {
                name: builder.string(name),
                unit: builder.string(unit),
            };
            builder.profile.sample_types.push(sample_type);
        }

        let profile = symbolized.profile();
        if profile.summary.dropped.filtered_samples == 0 {
            builder.profile.duration_nanoseconds =
                (profile.summary.seconds.unwrap_or(0.0) * 1e9) as i64;
        }
        for (module, id) in profile.modules.iter().zip(1..) {
            let has_lines = symbolized.image(id as u32 - 1).has_lines();
            let mapping = proto::Mapping {
                id,
                memory_limit: 0,
                file: builder.string(&module.path),
                build_id: builder.string(
                    &module
                        .build_id
                        .as_ref()
                        .map(ToString::to_string)
                        .unwrap_or_default(),
                ),
                has_functions: true,
                has_files: has_lines,
                has_lines,
                has_inlined_frames: has_lines,
            };
            builder.profile.mappings.push(mapping);
        }
        builder
    }

    fn string(&mut self, text: &str) -> u64 {
        if let Some(&index) = self.strings.get(text) {
            return index;
        }
        let index = self.profile.strings.len() as u64;
        self.profile.strings.push(text.into());
        self.strings.insert(text.into(), index);
        index
    }

    fn line(&mut self, function: FunctionId, file: Option<&str>, line: Option<u32>) -> proto::Line {
        let name = self.string(&self.named.functions[function.index()].name);
        let file = self.string(file.unwrap_or_default());
        let functions = &mut self.profile.functions;
        let function_id = *self.functions.entry((function, file)).or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(proto::Function { id, name, file });
            id
        });
        proto::Line {
            function_id,
            line: line.unwrap_or(0).into(),
        }
    }

    fn add_location(&mut self, mapping_id: u64, address: u64, lines: Vec<proto::Line>) -> u64 {
        let id = self.profile.locations.len() as u64 + 1;
        self.profile.locations.push(proto::Location {
            id,
            mapping_id,
            address,
            lines,
        });
        id
    }

    /// The location of a function that stands for no code.
    fn marker(&mut self, function: FunctionId) -> u64 {
        if let Some(&id) = self.markers.get(&function) {
            return id;
        }
        let line = self.line(function, None, None);
        let id = self.add_location(0, 0, vec![line]);
        self.markers.insert(function, id);
        id
    }

    fn location(&mut self, frame: FrameId) -> u64 {
        if let Some(&id) = self.locations.get(&frame) {
            return id;
        }
        let Some(spot) = self.symbolized.profile().stacks.frame(frame).instruction() else {
            return self.marker(FunctionId::UNKNOWN);
        };

        // Both lists are read from the outermost function inward, since the first may lack inlined
        // ones.
        let functions = &self.named.frame_functions[frame.0 as usize];
        let mut origins = self
            .symbolized
            .image(spot.module)
            .frames_at(spot.offset)
            .into_iter()
            .rev();
        let mut lines = Vec::new();
        for &function in functions {
            let (file, line) = origins
                .next()
                .map_or((None, None), |origin| (origin.file, origin.line));
            lines.push(self.line(function, file.as_deref(), line));
        }
        lines.reverse();

        // Each module is given as mapped at 0, so that an address is its offset.
        let mapping = &mut self.profile.mappings[spot.module as usize];
        mapping.memory_limit = mapping.memory_limit.max(spot.offset.0.saturating_add(1));
        let id = self.add_location(u64::from(spot.module) + 1, spot.offset.0, lines);
        self.locations.insert(frame, id);
        id
    }
}
