//! What one node of a graph does.

use alloc::sync::Arc;
use alloc::vec::Vec;

use protocol::event::{Item, Memory, Op, Queue};

use super::abi::{
    AllocateNode, AnyNode, Copy3d, CopyBatch, CopyNode, FillNode, KernelNode, WordOperationsNode, node_type,
};
use super::context::Context;
use super::driver::fetch;
use super::kernels::{Arguments, Kernel, Word};
use super::{allocations, batches, copies, state};
use crate::intercept::hooks::Call;
use crate::record::request::{self, Items};
use crate::record::unfollowed;

#[derive(Clone)]
pub(super) enum Work {
    Allocate {
        start: u64,
        size: u64,
    },
    Kernel(Arc<Kernel>, Arc<[Word]>),
    Copies(Arc<[Copy3d]>),
    Fills(Arc<[Item]>),
    Free(u64),
    /// It calls the host, or only puts other work in order.
    Nothing,
    /// A node of this type, which we cannot read.
    Unfollowed(u32),
}

impl Work {
    /// # Safety
    /// The arguments of `node` are those of its kernel.
    pub(super) unsafe fn kernel(call: &Call, node: KernelNode) -> Self {
        let kernel = Kernel::of(call, if node.function == 0 { node.kernel } else { node.function });
        let (arguments, mut words) = (Arguments { pointers: node.parameters, extra: node.extra }, Vec::new());
        // SAFETY: the caller's promise.
        unsafe { kernel.each_word(arguments, |word| words.extend(word.is_candidate().then_some(word))) };
        Self::Kernel(Arc::new(Kernel::clone(&kernel)), words.into())
    }

    pub(super) fn copy(copy: Copy3d) -> Self {
        Self::Copies([copy].into())
    }

    pub(super) fn fill(fill: FillNode) -> Self {
        let width = fill.width.saturating_mul(fill.element.into());
        Self::Fills([copies::filling(fill.address, fill.pitch, width, fill.height)].into())
    }

    /// # Safety
    /// The driver has accepted or given `node`, and its list is still there.
    pub(super) unsafe fn words(node: WordOperationsNode) -> Self {
        // SAFETY: the caller's promise.
        Self::Fills(unsafe { batches::written_words(node.operations, node.count) }.collect())
    }

    /// # Safety
    /// The driver has accepted or given `node`, and what it points at is still there.
    pub(super) unsafe fn any(call: &Call, node: &AnyNode) -> Self {
        let parameters = node.parameters.as_ptr();
        // SAFETY: the caller's promise; each of these structures fits in `parameters`, and the type says which is there.
        unsafe {
            match node.kind {
                node_type::KERNEL => Self::kernel(call, *parameters.cast()),
                node_type::COPY => Self::copy((*parameters.cast::<CopyNode>()).copy),
                node_type::FILL => Self::fill(*parameters.cast()),
                node_type::WORD_OPERATIONS => Self::words(*parameters.cast()),
                node_type::COPY_BATCH => Self::Copies((*parameters.cast::<CopyBatch>()).copies().collect()),
                kind => Self::without_parameters(kind),
            }
        }
    }

    fn without_parameters(kind: u32) -> Self {
        match kind {
            node_type::HOST | node_type::FIRST_OF_ORDER..=node_type::LAST_OF_ORDER => Self::Nothing,
            _ => Self::Unfollowed(kind),
        }
    }

    /// Asks the driver about a node of type `kind`.
    pub(super) fn of(call: &Call, node: u64, kind: u32) -> Self {
        let read = || {
            Some(match kind {
                node_type::KERNEL => {
                    let parameters = fetch!(call, c"cuGraphKernelNodeGetParams_v2", node, _)?;
                    // SAFETY: the driver gave these, and keeps what they point at as long as the node.
                    unsafe { Self::kernel(call, parameters) }
                }
                node_type::COPY => Self::copy(fetch!(call, c"cuGraphMemcpyNodeGetParams", node, _)?),
                node_type::FILL => Self::fill(fetch!(call, c"cuGraphMemsetNodeGetParams", node, _)?),
                node_type::WORD_OPERATIONS => {
                    let parameters = fetch!(call, c"cuGraphBatchMemOpNodeGetParams", node, _)?;
                    // SAFETY: as above.
                    unsafe { Self::words(parameters) }
                }
                node_type::COPY_BATCH => {
                    let parameters: AnyNode = fetch!(call, c"cuGraphNodeGetParams", node, _)?;
                    // SAFETY: as above.
                    unsafe { Self::any(call, &parameters) }
                }
                node_type::ALLOCATE => {
                    let block: AllocateNode = fetch!(call, c"cuGraphMemAllocNodeGetParams", node, _)?;
                    Self::Allocate { start: block.address, size: block.size }
                }
                node_type::FREE => Self::Free(fetch!(call, c"cuGraphMemFreeNodeGetParams", node, _)?),
                _ => Self::without_parameters(kind),
            })
        };
        read().unwrap_or(Self::Unfollowed(kind))
    }

    pub(super) fn publish(&self, context: Context, queue: Queue) {
        match self {
            &Self::Allocate { start, size } => allocations::add(context, start, size, Memory::STREAM_ORDERED, &[]),
            Self::Kernel(kernel, words) => {
                let mut items = Items::new();
                words.iter().for_each(|word| word.add_to(&mut items, context.call));
                let request = context.request(Op::KERNEL, queue);
                request::report(context.call, request, &mut items, kernel.key, |site| kernel.describe(site), &[]);
            }
            Self::Copies(all) => all.iter().for_each(|copy| copies::report(context, copy, queue)),
            Self::Fills(all) => all.iter().for_each(|&item| copies::report_fill(context, item, queue)),
            &Self::Free(start) => {
                let known = state::with(|state| state.blocks.holding(start)).flatten();
                if known.is_some_and(|block| block.start == start && !block.freed) {
                    state::with(|state| state.blocks.set_freed(start, true));
                    context.report(context.request(Op::FREE, queue), &mut [allocations::freeing(start)]);
                }
            }
            Self::Nothing => {}
            &Self::Unfollowed(kind) => {
                match kind {
                    node_type::CONDITIONAL => {
                        unfollowed::work(context.call, format_args!("A graph's conditional node"))
                    }
                    _ => unfollowed::work(context.call, format_args!("A graph's node of type {kind}")),
                }
                // It is work that can fault.
                context.report(context.request(Op::KERNEL, queue), &mut []);
            }
        }
    }
}
