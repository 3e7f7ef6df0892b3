//! Basic blocks, the branches between them, and phis.

use std::collections::HashMap;
use std::ffi::c_uint;
use std::ptr;

use super::api::{BlockRef, Handle, MetadataRef, context, llvm};
use super::value::kind_of;
use super::{Builder, Function, Instruction, Opcode, Symbol, Value};

kind_of! {
    /// Instructions that run one after another. The last says which block is next.
    Block: Value
}

/// What a loop asks of the unroller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolling {
    Never,
    Times(u32),
    Fully,
}

const LOOP_METADATA: &str = "llvm.loop";

fn metadata_kind(name: &str) -> c_uint {
    llvm!(LLVMGetMDKindIDInContext(
        context(),
        name.as_ptr(),
        name.len() as c_uint
    ))
}

fn node(fields: &[MetadataRef]) -> MetadataRef {
    llvm!(LLVMMDNodeInContext2(
        context(),
        fields.as_ptr(),
        fields.len()
    ))
}

impl<'m> Value<'m> {
    pub(super) fn block_at(self, raw: BlockRef) -> Block<'m> {
        Block(self.related(llvm!(LLVMBasicBlockAsValue(raw))))
    }
}

impl<'m> Function<'m> {
    /// An empty block, after all the others.
    pub fn add_block(self) -> Block<'m> {
        self.block_at(llvm!(LLVMAppendBasicBlockInContext(
            context(),
            self.raw,
            c"".as_ptr()
        )))
    }
}

impl<'m> Block<'m> {
    pub(super) fn handle(self) -> BlockRef {
        llvm!(LLVMValueAsBasicBlock(self.raw))
    }

    pub fn function(self) -> Function<'m> {
        Function(Symbol(
            self.related(llvm!(LLVMGetBasicBlockParent(self.handle()))),
        ))
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        let first = llvm!(LLVMGetFirstInstruction(self.handle()));
        let all = first.list(|one| llvm!(LLVMGetNextInstruction(one)));
        self.module.live(all).into_iter().map(Instruction).collect()
    }

    pub fn phis(self) -> Vec<Instruction<'m>> {
        let all = self.instructions().into_iter();
        all.take_while(|one| one.opcode() == Opcode::Phi).collect()
    }

    /// The last instruction. Panics if the block is not finished.
    pub fn terminator(self) -> Instruction<'m> {
        let last = llvm!(LLVMGetLastInstruction(self.handle())).present();
        let last = last.and_then(|last| llvm!(LLVMIsATerminatorInst(last)).present());
        Instruction(self.related(last.expect("a block ends in a terminator")))
    }

    /// One for each way out, so a block may be there twice. Where a condition is true comes first.
    pub fn successors(self) -> Vec<Self> {
        let last = self.terminator().raw;
        let successor = |position| self.block_at(llvm!(LLVMGetSuccessor(last, position)));
        (0..llvm!(LLVMGetNumSuccessors(last)))
            .map(successor)
            .collect()
    }

    /// One for each way in.
    pub fn predecessors(self) -> Vec<Self> {
        let branches = self.users().into_iter().filter_map(Value::as_instruction);
        branches.map(Instruction::block).collect()
    }

    /// The condition, and the blocks for true and for false, if it ends in a two-way branch.
    pub fn branch(self) -> Option<(Value<'m>, [Self; 2])> {
        let (last, successors) = (self.terminator(), self.successors());
        let both = successors
            .try_into()
            .ok()
            .filter(|_| last.opcode() == Opcode::Branch)?;
        Some((self.related(llvm!(LLVMGetCondition(last.raw))), both))
    }

    /// Where it goes for `number`, if it ends in a `switch`.
    pub fn case(self, number: i64) -> Option<Self> {
        let last = Some(self.terminator()).filter(|last| last.opcode() == Opcode::Switch)?;
        let is_for = |position: usize| {
            let value = llvm!(LLVMGetSwitchCaseValue(last.raw, position as c_uint));
            self.related(value).as_signed() == Some(number)
        };
        // The first is for every other number.
        let successors = self.successors();
        Some(successors[(1..successors.len()).find(|&one| is_for(one)).unwrap_or(0)])
    }

    /// Panics unless it ends in a two-way branch.
    pub fn set_condition(self, condition: Value<'m>) {
        let (old, _) = self.branch().expect("a two-way branch");
        let operands = self.terminator().operands();
        let position = operands.iter().position(|&operand| operand == old);
        (self.terminator()).set_operand(position.expect("it is an operand"), condition);
    }

    /// Goes to `new` wherever it went to `old`. The caller mends the phis of both.
    pub fn redirect(self, old: Self, new: Self) {
        assert!(new.function() == self.function());
        for (position, successor) in (0..).zip(self.successors()) {
            if successor == old {
                llvm!(LLVMSetSuccessor(
                    self.terminator().raw,
                    position,
                    new.handle()
                ));
            }
        }
    }

    /// Moves what comes before `place` to a new block, which takes over the ways in. The caller ends it.
    pub fn split_before(self, place: Instruction<'m>) -> Self {
        assert!(place.block() == self && place.opcode() != Opcode::Phi);
        let top = self.function().add_block();
        // The function starts at whichever is first.
        llvm!(LLVMMoveBasicBlockBefore(top.handle(), self.handle()));
        let (builder, earlier) = (Builder::at_end(top), self.instructions().into_iter());
        (earlier.take_while(|&one| one != place)).for_each(|one| builder.take(one));
        for before in self.predecessors() {
            before.redirect(self, top);
        }
        top
    }

    /// Puts a block on the one way from here to `to`.
    pub fn split_edge(self, to: Self) {
        let between = self.function().add_block();
        Builder::at_end(between)
            .on_line_of(self.terminator())
            .jump(to);
        self.redirect(to, between);
        to.rename_predecessor(self, between);
    }

    /// Has the phis take from `new` what they took from `old`.
    pub fn rename_predecessor(self, old: Self, new: Self) {
        self.change_predecessor(old, Some(new));
    }

    /// Has the phis take nothing from `old`.
    pub fn forget_predecessor(self, old: Self) {
        self.change_predecessor(old, None);
    }

    fn change_predecessor(self, old: Self, new: Option<Self>) {
        for phi in self.phis() {
            let renamed = Builder::before(phi).phi(*phi);
            for (value, from) in phi.incoming() {
                if let Some(from) = if from == old { new } else { Some(from) } {
                    renamed.add_incoming(value, from);
                }
            }
            phi.replace_with(*renamed);
        }
    }

    /// Whether the loop whose back edge this is already has a request.
    pub fn has_unrolling(self) -> bool {
        let kind = metadata_kind(LOOP_METADATA);
        llvm!(LLVMGetMetadata(self.terminator().raw, kind))
            .present()
            .is_some()
    }

    /// For a back edge that now leaves from another block.
    pub fn move_unrolling(from: Self, to: Self) {
        let kind = metadata_kind(LOOP_METADATA);
        if let Some(request) = llvm!(LLVMGetMetadata(from.terminator().raw, kind)).present() {
            llvm!(LLVMSetMetadata(to.terminator().raw, kind, request));
            llvm!(LLVMSetMetadata(from.terminator().raw, kind, Handle::NULL));
        }
    }

    pub fn is_never_unrolled(self) -> bool {
        let request = llvm!(LLVMGetMetadata(
            self.terminator().raw,
            metadata_kind(LOOP_METADATA)
        ));
        request.present().is_some_and(|request| {
            let mut fields = vec![Handle::NULL; llvm!(LLVMGetMDNodeNumOperands(request)) as usize];
            llvm!(LLVMGetMDNodeOperands(request, fields.as_mut_ptr()));
            fields.contains(&llvm!(LLVMMetadataAsValue(
                context(),
                self.request(Unrolling::Never)
            )))
        })
    }

    fn request(self, unrolling: Unrolling) -> MetadataRef {
        let (name, times) = match unrolling {
            Unrolling::Never => ("llvm.loop.unroll.disable", None),
            Unrolling::Times(times) => ("llvm.loop.unroll.count", Some(times)),
            Unrolling::Fully => ("llvm.loop.unroll.full", None),
        };
        let mut fields = vec![llvm!(LLVMMDStringInContext2(
            context(),
            name.as_ptr(),
            name.len()
        ))];
        fields.extend(
            times.map(|times| llvm!(LLVMValueAsMetadata(self.constant(32, times.into()).raw))),
        );
        node(&fields)
    }

    /// Makes a request for the loop whose back edges leave these `latches`. Panics if there are none.
    pub fn set_unrolling(latches: &[Self], unrolling: Unrolling) {
        // A loop's node is its own first field, which tells it apart from every other.
        let itself = llvm!(LLVMTemporaryMDNode(context(), ptr::null(), 0));
        let whole = node(&[itself, latches[0].request(unrolling)]);
        llvm!(LLVMMetadataReplaceAllUsesWith(itself, whole));
        let whole = llvm!(LLVMMetadataAsValue(context(), whole));
        for latch in latches {
            llvm!(LLVMSetMetadata(
                latch.terminator().raw,
                metadata_kind(LOOP_METADATA),
                whole
            ));
        }
    }
}

impl<'m> Instruction<'m> {
    pub fn block(self) -> Block<'m> {
        self.block_at(llvm!(LLVMGetInstructionParent(self.raw)))
    }

    /// Each value of a phi, and the block that it comes from. Panics unless this is a phi.
    pub fn incoming(self) -> Vec<(Value<'m>, Block<'m>)> {
        assert_eq!(self.opcode(), Opcode::Phi);
        let entry = |position| {
            let value = self.related(llvm!(LLVMGetIncomingValue(self.raw, position)));
            (
                value,
                self.block_at(llvm!(LLVMGetIncomingBlock(self.raw, position))),
            )
        };
        (0..llvm!(LLVMCountIncoming(self.raw))).map(entry).collect()
    }

    /// Panics unless this is a phi with a value for `block`.
    pub fn incoming_from(self, block: Block<'m>) -> Value<'m> {
        let mut incoming = self.incoming().into_iter();
        incoming
            .find(|&(_, from)| from == block)
            .expect("a phi has a value for each way in")
            .0
    }

    /// Panics unless this is a phi of `value`'s type.
    pub fn set_incoming(self, from: Block<'m>, value: Value<'m>) {
        for (position, (_, own)) in self.incoming().into_iter().enumerate() {
            if own == from {
                self.set_operand(position, value);
            }
        }
    }

    /// Panics unless this is a phi of `value`'s type.
    pub fn add_incoming(self, value: Value<'m>, from: Block<'m>) {
        assert!(self.opcode() == Opcode::Phi && from.function() == self.function());
        self.assert_same_type(value);
        llvm!(LLVMAddIncoming(self.raw, &value.raw, &from.handle(), 1));
    }

    /// Gives this phi a value for each way in: what `change` makes of the one that the phi `like` has.
    pub fn take_incoming(
        self,
        like: Self,
        mut change: impl FnMut(Value<'m>, Block<'m>) -> Value<'m>,
    ) {
        // Two ways from one block must bring the same value.
        let mut brought = HashMap::new();
        for (value, from) in like.incoming() {
            self.add_incoming(
                *brought.entry(from).or_insert_with(|| change(value, from)),
                from,
            );
        }
    }

    /// Leaves a note of our own on this instruction. Copies of it keep the note, and a pass that
    /// changes it drops the note.
    pub fn mark(self, name: &str) {
        let empty = llvm!(LLVMMetadataAsValue(context(), node(&[])));
        llvm!(LLVMSetMetadata(self.raw, metadata_kind(name), empty));
    }

    pub fn is_marked(self, name: &str) -> bool {
        llvm!(LLVMGetMetadata(self.raw, metadata_kind(name)))
            .present()
            .is_some()
    }
}
