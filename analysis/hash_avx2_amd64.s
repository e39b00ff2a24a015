//go:build !purego

#include "textflag.h"

// SPLAT fills a register with a 64-bit constant.
#define SPLAT(value, X, Y) \
	MOVQ $(value), AX \
	VMOVQ AX, X \
	VPBROADCASTQ X, Y

// KEEP does that for a place on the stack.
#define KEEP(value, place) \
	SPLAT(value, X0, Y0) \
	VMOVDQU Y0, place

#define PRIME1 Y8
#define SWAPPED1 Y9
#define PRIME2 Y10
#define SWAPPED2 Y11
#define HIGH_HALVES Y12
#define ONES Y13
#define LONGEST Y14
#define PRIME3 0(SP)
#define SWAPPED3 32(SP)
#define PRIME4 64(SP)
#define START 96(SP)
#define WORD_BITS 128(SP)

// FOUR loads the low and high halves of four tokens, less what follows their ends.
#define FOUR(first, low, high) \
	MOVL (4*first)(SI)(CX*4), AX \
	VMOVDQU (R8)(AX*1), X4 \
	MOVL (4*first+4)(SI)(CX*4), AX \
	VMOVDQU (R8)(AX*1), X5 \
	MOVL (4*first+8)(SI)(CX*4), AX \
	VINSERTI128 $1, (R8)(AX*1), Y4, Y4 \
	MOVL (4*first+12)(SI)(CX*4), AX \
	VINSERTI128 $1, (R8)(AX*1), Y5, Y5 \
	VPUNPCKLQDQ Y5, Y4, low \
	VPUNPCKHQDQ Y5, Y4, high \
	VMOVDQU (4*first)(BX)(CX*4), X4 \
	VPSUBD (4*first)(SI)(CX*4), X4, X4 \
	VPMAXUD Y4, LONGEST, LONGEST \
	VPMOVZXDQ X4, Y4 \
	VPSLLQ $3, Y4, Y4 \
	VPSUBUSW WORD_BITS, Y4, Y5 \
	VPSLLVQ Y4, ONES, Y4 \
	VPSLLVQ Y5, ONES, Y5 \
	VPANDN low, Y4, low \
	VPANDN high, Y5, high

// Each step below works on two registers, as one's chain would leave the processor idle.

// MULTIPLY builds a 64-bit product from 32-bit ones. swapped is factor with its halves swapped.
#define MULTIPLY(factor, swapped, a, b) \
	VPMULLD swapped, a, Y4 \
	VPMULLD swapped, b, Y5 \
	VPMULUDQ factor, a, a \
	VPMULUDQ factor, b, b \
	VPSLLQ $32, Y4, Y6 \
	VPSLLQ $32, Y5, Y7 \
	VPAND HIGH_HALVES, Y4, Y4 \
	VPAND HIGH_HALVES, Y5, Y5 \
	VPADDQ Y6, a, a \
	VPADDQ Y7, b, b \
	VPADDQ Y4, a, a \
	VPADDQ Y5, b, b

#define XORSHIFT(n, a, b) \
	VPSRLQ $n, a, Y4 \
	VPSRLQ $n, b, Y5 \
	VPXOR Y4, a, a \
	VPXOR Y5, b, b

#define ROTATE(n, a, b) \
	VPSRLQ $(64-n), a, Y4 \
	VPSRLQ $(64-n), b, Y5 \
	VPSLLQ $n, a, a \
	VPSLLQ $n, b, b \
	VPOR Y4, a, a \
	VPOR Y5, b, b

// ROUND is XXH64's step for 8 bytes.
#define ROUND(a, b, fromA, fromB) \
	MULTIPLY(PRIME2, SWAPPED2, a, b) \
	ROTATE(31, a, b) \
	MULTIPLY(PRIME1, SWAPPED1, a, b) \
	VPXOR fromA, a, a \
	VPXOR fromB, b, b \
	ROTATE(27, a, b) \
	MULTIPLY(PRIME1, SWAPPED1, a, b) \
	VPADDQ PRIME4, a, a \
	VPADDQ PRIME4, b, b

// func hashPaddedAVX2(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool)
TEXT ·hashPaddedAVX2(SB), NOSPLIT, $160-97
	MOVQ hashes_base+0(FP), DI
	MOVQ text_base+24(FP), R8
	MOVQ starts_base+48(FP), SI
	MOVQ starts_len+56(FP), DX
	MOVQ ends_base+72(FP), BX
	SPLAT(0x9E3779B185EBCA87, X8, PRIME1)
	SPLAT(0xC2B2AE3D27D4EB4F, X10, PRIME2)
	VPSHUFD $0xB1, PRIME1, SWAPPED1
	VPSHUFD $0xB1, PRIME2, SWAPPED2
	KEEP(0x165667B19E3779F9, PRIME3)
	KEEP(0x9E3779F9165667B1, SWAPPED3)
	KEEP(0x85EBCA77C2B2AE63, PRIME4)
	KEEP(0x27D4EB2F165667C5+16, START) // prime5, and the length
	KEEP(64, WORD_BITS)
	VPCMPEQD ONES, ONES, ONES
	VPSLLQ $32, ONES, HIGH_HALVES
	VPXOR LONGEST, LONGEST, LONGEST
	SUBQ $8, DX // where the last eight start, which may overlap those before
	XORQ CX, CX

eight:
	FOUR(0, Y0, Y2)
	FOUR(4, Y1, Y3)
	ROUND(Y0, Y1, START, START)
	ROUND(Y2, Y3, Y0, Y1)
	XORSHIFT(33, Y2, Y3)
	MULTIPLY(PRIME2, SWAPPED2, Y2, Y3)
	XORSHIFT(29, Y2, Y3)
	MULTIPLY(PRIME3, SWAPPED3, Y2, Y3)
	XORSHIFT(32, Y2, Y3)
	VMOVDQU Y2, (DI)(CX*8)
	VMOVDQU Y3, 32(DI)(CX*8)
	CMPQ CX, DX
	JEQ done
	ADDQ $8, CX
	CMPQ CX, DX
	CMOVQGT DX, CX
	JMP eight

done:
	SPLAT(0x1000000010, X0, Y0)
	VPCMPGTD Y0, LONGEST, Y0
	VPTEST Y0, Y0
	SETNE anyLonger+96(FP)
	VZEROUPPER
	RET
