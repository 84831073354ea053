//! Writes the few eBPF instructions that the program needs. RFC 9669 has the encoding.

use std::os::fd::{AsRawFd, BorrowedFd};

/// One instruction, as the kernel takes it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instruction {
    code: u8,
    registers: u8,
    offset: i16,
    immediate: i32,
}

/// 0 is a result, 1 to 5 are arguments, and 6 to 9 outlast a call.
#[derive(Clone, Copy)]
pub struct Register(pub u8);

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Number(u32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<u32> for Operand {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    Add = 0x00,
    Multiply = 0x20,
    ShiftRight = 0x70,
    Remainder = 0x90,
    Xor = 0xA0,
    Move = 0xB0,
}

/// All are unsigned.
#[derive(Clone, Copy)]
pub enum Condition {
    Above = 0x20,
    SharesBits = 0x40,
    NotEqual = 0x50,
    Below = 0xA0,
    AtMost = 0xB0,
}

#[derive(Clone, Copy)]
pub struct Label(usize);

#[derive(Default)]
pub struct Assembler {
    instructions: Vec<Instruction>,
    /// The place of each label.
    labels: Vec<usize>,
    /// The place of each jump, and its target.
    jumps: Vec<(usize, Label)>,
}

const NONE: Register = Register(0);

impl Assembler {
    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    /// Makes `label` stand for the next instruction.
    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.instructions.len();
    }

    pub fn compute(&mut self, operation: Operation, to: Register, with: impl Into<Operand>) {
        self.push_with(0x07 | operation as u8, to, with.into());
    }

    /// Computes in 32 bits, and clears the rest.
    pub fn compute_32(&mut self, operation: Operation, to: Register, with: impl Into<Operand>) {
        self.push_with(0x04 | operation as u8, to, with.into());
    }

    pub fn set(&mut self, to: Register, number: u64) {
        self.push(0x18, to, NONE, 0, number as u32);
        self.push(0, NONE, NONE, 0, (number >> 32) as u32);
    }

    pub fn set_to_map(&mut self, to: Register, map: BorrowedFd<'_>) {
        const MAP_BY_DESCRIPTOR: Register = Register(1);
        self.push(0x18, to, MAP_BY_DESCRIPTOR, 0, map.as_raw_fd() as u32);
        self.push(0, NONE, NONE, 0, 0);
    }

    pub fn load(&mut self, to: Register, base: Register, offset: usize, bytes: usize) {
        self.push(0x61 | size_code(bytes), to, base, offset as i16, 0);
    }

    pub fn load_big_endian(&mut self, to: Register, base: Register, offset: usize, bytes: usize) {
        self.load(to, base, offset, bytes);
        if bytes > 1 {
            self.push(0xDC, to, NONE, 0, 8 * bytes as u32);
        }
    }

    pub fn store(&mut self, base: Register, offset: usize, bytes: usize, from: Register) {
        self.push(0x63 | size_code(bytes), base, from, offset as i16, 0);
    }

    pub fn jump(&mut self, target: Label) {
        self.jumps.push((self.instructions.len(), target));
        self.push(0x05, NONE, NONE, 0, 0);
    }

    /// Compares 64 bits. A number is sign-extended, so it must be below 2^31.
    pub fn jump_if(
        &mut self,
        left: Register,
        condition: Condition,
        right: impl Into<Operand>,
        target: Label,
    ) {
        self.jumps.push((self.instructions.len(), target));
        self.push_with(0x05 | condition as u8, left, right.into());
    }

    pub fn call(&mut self, helper: u32) {
        self.push(0x85, NONE, NONE, 0, helper);
    }

    pub fn exit(&mut self) {
        self.push(0x95, NONE, NONE, 0, 0);
    }

    /// `None` if a jump is too far.
    pub fn finish(mut self) -> Option<Vec<Instruction>> {
        for (at, target) in self.jumps {
            let distance = self.labels[target.0].checked_sub(at + 1)?;
            self.instructions[at].offset = distance.try_into().ok()?;
        }
        Some(self.instructions)
    }

    fn push_with(&mut self, code: u8, to: Register, operand: Operand) {
        match operand {
            Operand::Register(from) => self.push(code | 0x08, to, from, 0, 0),
            Operand::Number(number) => self.push(code, to, NONE, 0, number),
        }
    }

    fn push(&mut self, code: u8, to: Register, from: Register, offset: i16, immediate: u32) {
        let registers =
            if cfg!(target_endian = "little") { from.0 << 4 | to.0 } else { to.0 << 4 | from.0 };
        let immediate = immediate as i32;
        self.instructions.push(Instruction { code, registers, offset, immediate });
    }
}

fn size_code(bytes: usize) -> u8 {
    match bytes {
        1 => 0x10,
        2 => 0x08,
        4 => 0x00,
        8 => 0x18,
        _ => unreachable!("no instruction moves {bytes} bytes"),
    }
}
