// For generate.py. Reads one x86-64 instruction in hex from each line, and prints what LLVM makes
// of it: its opcode's name, its mnemonic and its operands; or an empty line.
#include <iostream>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

int main()
{
	using namespace llvm;
	LLVMInitializeX86TargetInfo();
	LLVMInitializeX86TargetMC();
	LLVMInitializeX86Disassembler();
	Triple triple("x86_64-linux-gnu");
	std::string line;
	const Target *target = TargetRegistry::lookupTarget(triple, line);
	auto *registers = target->createMCRegInfo(triple);
	auto *syntax = target->createMCAsmInfo(*registers, triple, MCTargetOptions());
	auto *processor = target->createMCSubtargetInfo(triple, "", "");
	auto *opcodes = target->createMCInstrInfo();
	MCContext context(triple, syntax, registers, processor);
	auto *disassembler = target->createMCDisassembler(*processor, context);
	auto *printer = target->createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers);

	std::ios::sync_with_stdio(false);
	for (unsigned number = 1; number < registers->getNumRegs(); number++)
		std::cout << registers->getName(number) << ' ';
	std::cout << '\n';
	while (std::cin >> line) {
		MCInst instruction;
		uint64_t size;
		if (disassembler->getInstruction(
			    instruction, size, arrayRefFromStringRef(fromHex(line)), 0, nulls())) {
			std::string mnemonic = printer->getMnemonic(instruction).first ?: "-";
			erase_if(mnemonic, isSpace);
			std::cout << opcodes->getName(instruction.getOpcode()).str() << ' '
				  << mnemonic;
			for (const MCOperand &operand : instruction)
				if (operand.isImm())
					std::cout << ' ' << operand.getImm();
				else
					std::cout << ' '
						  << (operand.getReg()
							      ? registers->getName(operand.getReg())
							      : "0");
		}
		std::cout << '\n';
	}
}
