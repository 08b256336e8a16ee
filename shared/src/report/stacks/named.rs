//! The stacks of one event as a tree of functions, in place of addresses.

use foldhash::HashMap;

use super::completeness::Completeness;
use super::forest::{Forest, ROOT};
use super::functions::{FunctionId, FunctionTable, StackFunction};
use crate::address::ModuleId;
use crate::profile::{SampleSum, StackEnd, StackId, Stacks};
use crate::report::Symbolized;

/// An index into the nodes of [`NamedStacks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(pub u32);

/// What became of one of the profile's stack sums.
#[derive(Clone, Copy)]
pub(crate) struct NamedSum {
    pub node: NodeId,
    /// Why the stack ends early, if it does.
    pub cause: Option<StackEnd>,
}

pub(crate) struct NamedStacks {
    pub functions: Vec<StackFunction>,
    pub forest: Forest,
    /// The function of each node.
    node_functions: Vec<FunctionId>,
    /// For each of the profile's frames, its function and then those inlined there. Empty for a
    /// frame that only other events have.
    pub frame_functions: Vec<Vec<FunctionId>>,
    /// For each of the profile's stack sums. `None` for those of other events.
    pub sums: Vec<Option<NamedSum>>,
}

impl NamedStacks {
    pub fn of(symbolized: &Symbolized) -> Self {
        let stacks = &symbolized.profile().stacks;
        let completeness = Completeness::of(symbolized);
        let mut builder = Builder::new(symbolized, stacks);

        let mut sums = Vec::with_capacity(stacks.sums.len());
        for sum in &stacks.sums {
            if !symbolized.event().events.contains(&sum.event) {
                sums.push(None);
                continue;
            }
            let cause = completeness.cause(sum.stack, sum.end);
            let node = builder.node_of(sum.stack, cause.is_some());
            builder.own[node.0 as usize] += sum.sum;
            sums.push(Some(NamedSum { node, cause }));
        }

        NamedStacks {
            functions: builder.functions.list,
            forest: Forest::new(builder.parents, builder.own),
            node_functions: builder.node_functions,
            frame_functions: builder.frame_functions,
            sums,
        }
    }

    pub fn function_id(&self, node: usize) -> FunctionId {
        self.node_functions[node]
    }

    pub fn function(&self, node: usize) -> &StackFunction {
        &self.functions[self.function_id(node).index()]
    }

    /// Whether the stack that ends at `node` was sampled in the `chosen` module, or there is none.
    pub fn is_sampled_in(&self, node: usize, chosen: Option<ModuleId>) -> bool {
        chosen.is_none() || self.function(node).module == chosen
    }

    /// For each function, the samples that were taken in it.
    pub fn self_sums(&self) -> Vec<SampleSum> {
        let mut sums = vec![SampleSum::default(); self.functions.len()];
        for (node, sum) in self.forest.sampled() {
            sums[self.function_id(node).index()] += sum;
        }
        sums
    }

    /// For each function, the samples that have it in their stacks.
    pub fn total_sums(&self) -> Vec<SampleSum> {
        self.forest.totals_by(self.functions.len(), |node| {
            [self.function_id(node).index()]
        })
    }
}

struct Builder<'a> {
    symbolized: &'a Symbolized,
    stacks: &'a Stacks,
    functions: FunctionTable,
    frame_functions: Vec<Vec<FunctionId>>,
    children: HashMap<(NodeId, FunctionId), NodeId>,
    parents: Vec<u32>,
    node_functions: Vec<FunctionId>,
    own: Vec<SampleSum>,
    /// The node of each stack that has been named: first as a complete one, and then as an
    /// incomplete one.
    named: [Vec<Option<NodeId>>; 2],
}

impl<'a> Builder<'a> {
    fn new(symbolized: &'a Symbolized, stacks: &'a Stacks) -> Self {
        Builder {
            symbolized,
            stacks,
            functions: FunctionTable::new(),
            frame_functions: vec![Vec::new(); stacks.frames.len()],
            children: HashMap::default(),
            parents: vec![0],
            node_functions: vec![FunctionId::UNKNOWN],
            own: vec![SampleSum::default()],
            named: [(); 2].map(|()| vec![None; stacks.nodes.len()]),
        }
    }

    /// The node for a stack. An incomplete one gets a root of its own, so that it does not pass for
    /// a thread's start.
    fn node_of(&mut self, stack: StackId, is_incomplete: bool) -> NodeId {
        let mut node = NodeId(ROOT as u32);
        if is_incomplete {
            node = self.child(node, FunctionId::INCOMPLETE);
        }
        if stack == StackId::EMPTY {
            return self.child(node, FunctionId::UNKNOWN);
        }

        // Climb to the innermost caller that has been named, and then name the frames below it.
        let side = usize::from(is_incomplete);
        let mut unnamed = Vec::new();
        let mut caller = stack;
        while caller != StackId::EMPTY {
            if let Some(known) = self.named[side][caller.0 as usize] {
                node = known;
                break;
            }
            unnamed.push(caller);
            caller = self.stacks.nodes[caller.0 as usize].parent;
        }

        for stack in unnamed.into_iter().rev() {
            let frame = self.stacks.nodes[stack.0 as usize].frame;
            let index = frame.0 as usize;
            if self.frame_functions[index].is_empty() {
                self.frame_functions[index] = self
                    .functions
                    .functions_at(self.symbolized, self.stacks.frame(frame));
            }
            for level in 0..self.frame_functions[index].len() {
                node = self.child(node, self.frame_functions[index][level]);
            }
            self.named[side][stack.0 as usize] = Some(node);
        }
        node
    }

    fn child(&mut self, parent: NodeId, function: FunctionId) -> NodeId {
        *self.children.entry((parent, function)).or_insert_with(|| {
            self.parents.push(parent.0);
            self.node_functions.push(function);
            self.own.push(SampleSum::default());
            NodeId(self.parents.len() as u32 - 1)
        })
    }
}
