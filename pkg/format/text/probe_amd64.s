#include "textflag.h"
#include "go_asm.h"

// func probeKernel(data *byte, bounds *int32, stride int, slots *int32, keys *key, shift uint, masks *byte, out, missed *int32, rows int) int
//
// SI bounds, DI row, R8 slots, R9 keys, R10 next entry of missed, CX shift, R15 the golden ratio
TEXT ·probeKernel(SB), NOSPLIT, $0-88
	MOVQ bounds+8(FP), SI
	MOVQ slots+24(FP), R8
	MOVQ keys+32(FP), R9
	MOVQ shift+40(FP), CX
	MOVQ missed+64(FP), R10
	MOVQ $0x9e3779b97f4a7c15, R15
	XORQ DI, DI

field:
	// BX is the length, and R13 that of the key.
	MOVLQSX (SI), AX
	MOVL    4(SI), BX
	ADDQ    stride+16(FP), SI
	INCQ    AX
	SUBL    AX, BX
	MOVL    $const_shortKey, R13
	CMPL    BX, R13
	CMOVLCS BX, R13

	// R11 and R12 are the key's words.
	ADDQ data+0(FP), AX
	MOVQ masks+48(FP), DX
	SUBQ R13, DX
	MOVQ (AX), R11
	MOVQ 8(AX), R12
	ANDQ const_shortKey(DX), R11
	ANDQ (const_shortKey+8)(DX), R12

	// This is key.hash.
	MOVQ  $0xc2b2ae3d27d4eb4f, DX
	LEAQ  (R12)(R13*1), AX
	XORQ  AX, DX
	MOVQ  R11, AX
	XORQ  R15, AX
	MULQ  DX
	XORQ  DX, AX
	IMULQ R15, AX
	SHRQ  CX, AX

	MOVL (R8)(AX*4), AX
	LEAQ (AX)(AX*2), AX
	MOVL key_entry(R9)(AX*8), DX
	XORQ key_low(R9)(AX*8), R11
	XORQ key_high(R9)(AX*8), R12
	XORL R13, BX
	XORL key_length(R9)(AX*8), R13
	MOVQ out+56(FP), AX
	MOVL DX, (AX)(DI*4)
	SHRL $31, DX
	ORQ  R12, R11
	ORL  R13, BX
	ORQ  DX, R11

	// The row is listed, and stays listed if anything differs.
	MOVL    DI, (R10)
	LEAQ    4(R10), AX
	ORQ     BX, R11
	CMOVQNE AX, R10

	INCQ DI
	CMPQ DI, rows+72(FP)
	JLT  field

	SUBQ missed+64(FP), R10
	SHRQ $2, R10
	MOVQ R10, ret+80(FP)
	RET
