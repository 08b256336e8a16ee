//! Reading and writing an instruction's operands.

use iced_x86::Register;

use super::super::vector::Vector;
use super::super::{End, Step, low_bits, mask};
use super::Cpu;
use super::decode::{Decoded, Operand};

impl Cpu<'_, '_> {
    /// The address of the memory operand within its segment, as `lea` gives it.
    #[inline]
    pub fn offset(&self, instruction: &Decoded) -> Option<u64> {
        let address = &instruction.address;
        let size = address.size.into();
        let mut sum = address.displacement;
        if let Some(base) = address.base {
            sum = sum.wrapping_add(self.registers.get(base, size)?);
        }
        if let Some(index) = address.index {
            let index = self.registers.get(index, size)?;
            sum = sum.wrapping_add(index.wrapping_mul(address.scale.into()));
        }
        Some(sum & mask(size))
    }

    #[inline]
    pub fn segment_base(&self, segment: Register) -> Option<u64> {
        match segment {
            Register::FS => self.registers.thread_pointer,
            Register::GS => None,
            _ => Some(0),
        }
    }

    #[inline]
    pub fn address(&self, instruction: &Decoded) -> Option<u64> {
        let base = self.segment_base(instruction.address.segment)?;
        Some(base.wrapping_add(self.offset(instruction)?))
    }

    /// An operand as a number. Of a vector register, that is its low 8 bytes. An immediate is not
    /// cut to any size.
    #[inline(always)]
    pub fn read(&mut self, instruction: &Decoded, operand: usize) -> Step<Option<u64>> {
        match instruction.operands[operand] {
            Operand::General { number, size } => Ok(self.registers.get(number, size.into())),
            Operand::Immediate => Ok(Some(instruction.immediate)),
            Operand::Memory { size: size @ 1..=8 } => self.load(instruction, size.into()),
            other => self.read_other(other),
        }
    }

    #[inline(never)]
    fn load(&mut self, instruction: &Decoded, size: usize) -> Step<Option<u64>> {
        match self.address(instruction) {
            Some(address) => self.memory.load(address, size),
            None => Ok(None),
        }
    }

    #[cold]
    fn read_other(&self, operand: Operand) -> Step<Option<u64>> {
        match operand {
            Operand::HighByte { number } => Ok(self.registers.high_byte(number)),
            Operand::Mask { number } => Ok(self.registers.masks[usize::from(number)]),
            Operand::Vector { number, .. } => {
                Ok(self.registers.vectors[usize::from(number)].lane(0, 8))
            }
            _ => Err(End::Unsupported),
        }
    }

    /// Two operands, cut to the size of the first, if both are known.
    #[inline(always)]
    pub fn read_pair(
        &mut self,
        instruction: &Decoded,
        first: usize,
        second: usize,
    ) -> Step<Option<(u64, u64)>> {
        let left = self.read(instruction, first)?;
        let right = self.read(instruction, second)?;
        Ok(left.zip(right.map(|right| right & mask(instruction.size(first)))))
    }

    #[inline(always)]
    pub fn write(&mut self, instruction: &Decoded, operand: usize, value: Option<u64>) -> Step {
        match instruction.operands[operand] {
            Operand::General { number, size } => {
                self.registers.set(number, size.into(), value);
                Ok(())
            }
            other => self.write_other(instruction, other, value),
        }
    }

    fn write_other(&mut self, instruction: &Decoded, operand: Operand, value: Option<u64>) -> Step {
        match operand {
            Operand::Memory { size: size @ 1..=8 } => {
                let address = self.address(instruction).ok_or(End::UnknownStore)?;
                self.memory.store(address, size.into(), value)?;
            }
            Operand::HighByte { number } => self.registers.set_high_byte(number, value),
            Operand::Mask { number } => self.registers.masks[usize::from(number)] = value,
            _ => return Err(End::Unsupported),
        }
        Ok(())
    }

    /// An operand as a vector. Only as many bytes as the operand has are meaningful.
    pub fn read_vector(&mut self, instruction: &Decoded, operand: usize) -> Step<Vector> {
        let size = instruction.size(operand);
        match instruction.operands[operand] {
            Operand::Vector { number, .. } => Ok(self.registers.vectors[usize::from(number)]),
            Operand::Memory { .. } if instruction.is_broadcast => {
                let lane = self.read(instruction, operand)?;
                Ok(Vector::from_lanes(64, size, |_| lane))
            }
            Operand::Memory { .. } => {
                let mut vector = Vector::UNKNOWN;
                if let Some(address) = self.address(instruction) {
                    vector.known = self.memory.load_bytes(address, &mut vector.bytes[..size])?;
                }
                Ok(vector)
            }
            _ => {
                let value = self.read(instruction, operand)?;
                Ok(Vector::from_lanes(size, size, |_| value))
            }
        }
    }

    /// The two sources of a vector operation.
    pub fn read_sources(&mut self, instruction: &Decoded) -> Step<(Vector, Vector)> {
        let (first, second) = instruction.sources();
        let left = self.read_vector(instruction, first)?;
        let right = self.read_vector(instruction, second)?;
        Ok((left, right))
    }

    /// A bit for each lane that the instruction writes.
    pub fn selected_lanes(&self, instruction: &Decoded) -> Option<u64> {
        match instruction.write_mask {
            0 => Some(u64::MAX),
            number => self.registers.masks[usize::from(number)],
        }
    }

    /// Writes the first operand, under the write mask, which has a bit for each `lane` bytes.
    pub fn write_vector(&mut self, instruction: &Decoded, lane: usize, mut value: Vector) -> Step {
        let size = instruction.size(0);
        let Operand::Vector { number, .. } = instruction.operands[0] else {
            return self.store_vector(instruction, lane, &value);
        };
        let selected = self.selected_lanes(instruction);
        let register = &mut self.registers.vectors[usize::from(number)];

        if instruction.is_legacy {
            register.bytes[..16].copy_from_slice(&value.bytes[..16]);
            register.known = register.known & !low_bits(16) | value.known & low_bits(16);
            return Ok(());
        }

        match selected {
            None => value = Vector::UNKNOWN,
            Some(u64::MAX) => {}
            Some(selected) => {
                if instruction.zeroes_masked_lanes {
                    *register = Vector::ZERO;
                }
                for index in (0..size / lane).filter(|index| selected >> index & 1 == 0) {
                    value.set_lane(index, lane, register.lane(index, lane));
                }
            }
        }
        value.truncate(size);
        *register = value;
        Ok(())
    }

    fn store_vector(&mut self, instruction: &Decoded, lane: usize, value: &Vector) -> Step {
        let Operand::Memory { size } = instruction.operands[0] else {
            return self.write(instruction, 0, value.lane(0, instruction.size(0)));
        };
        let size = usize::from(size);
        let address = self.address(instruction).ok_or(End::UnknownStore)?;
        let selected = self.selected_lanes(instruction).ok_or(End::UnknownStore)?;
        if selected == u64::MAX {
            return (self.memory).store_bytes(address, &value.bytes[..size], value.known);
        }

        for index in (0..size / lane).filter(|index| selected >> index & 1 == 1) {
            let address = address.wrapping_add((index * lane) as u64);
            self.memory.store(address, lane, value.lane(index, lane))?;
        }
        Ok(())
    }
}
