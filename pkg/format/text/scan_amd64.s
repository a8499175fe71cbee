#include "textflag.h"

// Both kernels turn 64 bytes into a mask of matches, and write a fixed number of positions however
// many bits are set. The surplus is overwritten by the next block, and saves a branch per match.
//
// SI data, CX position, DX end, DI next entry of out, R8 LFs so far

#define ARGUMENTS \
	MOVQ data+0(FP), SI \
	MOVQ from+8(FP), CX \
	MOVQ to+16(FP), DX  \
	MOVQ out+32(FP), DI \
	XORQ R8, R8

#define RESULTS \
	SUBQ out+32(FP), DI   \
	SHRQ $2, DI           \
	MOVQ DI, found+40(FP) \
	MOVQ R8, lines+48(FP) \
	VZEROUPPER

// EMIT moves the lowest bit of the mask in AX to an entry.
#define EMIT(entry) \
	TZCNTQ AX, BX \
	BLSRQ  AX, AX \
	ADDL   CX, BX \
	MOVL   BX, (4*entry)(R10)

// func scanAVX2(data *byte, from, to int, delimiter byte, out *int32) (found, lines int)
TEXT ·scanAVX2(SB), NOSPLIT, $0-56
	ARGUMENTS
	MOVBLZX      delimiter+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVL         $10, AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1

block:
	VMOVDQU   (SI)(CX*1), Y2
	VMOVDQU   32(SI)(CX*1), Y3
	VPCMPEQB  Y1, Y2, Y4
	VPCMPEQB  Y1, Y3, Y5
	VPCMPEQB  Y0, Y2, Y2
	VPCMPEQB  Y0, Y3, Y3
	VPMOVMSKB Y4, R9
	VPMOVMSKB Y5, R10
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	SHLQ      $32, R10
	SHLQ      $32, BX
	ORQ       R10, R9
	ORQ       BX, AX
	ORQ       R9, AX
	POPCNTQ   R9, R9
	ADDQ      R9, R8
	POPCNTQ   AX, R9
	MOVQ      DI, R10
	LEAQ      (DI)(R9*4), DI

eight:
	EMIT(0)
	EMIT(1)
	EMIT(2)
	EMIT(3)
	EMIT(4)
	EMIT(5)
	EMIT(6)
	EMIT(7)
	ADDQ $32, R10
	CMPQ R10, DI
	JB   eight

	ADDQ $64, CX
	CMPQ CX, DX
	JB   block
	RESULTS
	RET

DATA ascending<>+0(SB)/8, $0x0706050403020100
DATA ascending<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA ascending<>+16(SB)/8, $0x1716151413121110
DATA ascending<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA ascending<>+32(SB)/8, $0x2726252423222120
DATA ascending<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA ascending<>+48(SB)/8, $0x3736353433323130
DATA ascending<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL ascending<>(SB), RODATA|NOPTR, $64

// func scanAVX512(data *byte, from, to int, delimiter byte, out *int32) (found, lines int)
TEXT ·scanAVX512(SB), NOSPLIT, $0-56
	ARGUMENTS
	MOVBLZX      delimiter+24(FP), AX
	VPBROADCASTB AX, Z0
	MOVL         $10, AX
	VPBROADCASTB AX, Z1
	VMOVDQU8     ascending<>(SB), Z5
	VPBROADCASTD CX, Z6
	MOVL         $64, AX
	VPBROADCASTD AX, Z7

block:
	VMOVDQU8    (SI)(CX*1), Z2
	VPCMPEQB    Z1, Z2, K1
	VPCMPEQB    Z0, Z2, K2
	KORQ        K1, K2, K2
	VPCOMPRESSB Z5, K2, Z2
	KMOVQ       K1, R9
	KMOVQ       K2, AX
	POPCNTQ     R9, R9
	POPCNTQ     AX, AX
	ADDQ        R9, R8
	MOVQ        DI, R10
	LEAQ        (DI)(AX*4), DI

sixteen:
	VPMOVZXBD X2, Z3
	VPADDD    Z6, Z3, Z3
	VMOVDQU32 Z3, (R10)
	VALIGND   $4, Z2, Z2, Z2
	ADDQ      $64, R10
	CMPQ      R10, DI
	JB        sixteen

	VPADDD Z7, Z6, Z6
	ADDQ   $64, CX
	CMPQ   CX, DX
	JB     block
	RESULTS
	RET
