//go:build !purego

#include "textflag.h"

#define SPLAT(value, Z) \
	MOVQ $(value), AX \
	VPBROADCASTQ AX, Z

// WORDS loads 16 bytes of every other token, from the first, one to a lane.
#define WORDS(first, X, Z) \
	MOVL (4*first)(SI)(CX*4), AX \
	VMOVDQU (R8)(AX*1), X \
	MOVL (4*first+8)(SI)(CX*4), AX \
	VINSERTI32X4 $1, (R8)(AX*1), Z, Z \
	MOVL (4*first+16)(SI)(CX*4), AX \
	VINSERTI32X4 $2, (R8)(AX*1), Z, Z \
	MOVL (4*first+24)(SI)(CX*4), AX \
	VINSERTI32X4 $3, (R8)(AX*1), Z, Z

// ROUND is XXH64's step for 8 bytes, of which only the low bits are kept.
#define ROUND(word, bits, from) \
	VPSLLVQ bits, Z24, Z6 \
	VPANDNQ word, Z6, word \
	VPMULLQ Z17, word, word \
	VPROLQ $31, word, word \
	VPMULLQ Z16, word, word \
	VPXORQ from, word, word \
	VPROLQ $27, word, word \
	VPMULLQ Z16, word, word \
	VPADDQ Z19, word, word

#define XORSHIFT(n) \
	VPSRLQ $n, Z3, Z6 \
	VPXORQ Z6, Z3, Z3

// func hashPaddedAVX512(hashes []uint64, text []byte, starts, ends []uint32) (anyLonger bool)
TEXT ·hashPaddedAVX512(SB), NOSPLIT, $0-97
	MOVQ hashes_base+0(FP), DI
	MOVQ text_base+24(FP), R8
	MOVQ starts_base+48(FP), SI
	MOVQ starts_len+56(FP), DX
	MOVQ ends_base+72(FP), BX
	SPLAT(0x9E3779B185EBCA87, Z16)    // prime1
	SPLAT(0xC2B2AE3D27D4EB4F, Z17)    // prime2
	SPLAT(0x165667B19E3779F9, Z18)    // prime3
	SPLAT(0x85EBCA77C2B2AE63, Z19)    // prime4
	SPLAT(0x27D4EB2F165667C5+16, Z20) // prime5, and the length
	SPLAT(64, Z22)
	SPLAT(128, Z23)
	SPLAT(-1, Z24)
	VPXORQ Z7, Z7, Z7 // the longest token's bits
	SUBQ $8, DX       // where the last eight start, which may overlap those before
	XORQ CX, CX

eight:
	WORDS(0, X0, Z0)
	WORDS(1, X1, Z1)
	VPUNPCKLQDQ Z1, Z0, Z2
	VPUNPCKHQDQ Z1, Z0, Z3
	VMOVDQU (BX)(CX*4), Y4
	VPSUBD (SI)(CX*4), Y4, Y4
	VPMOVZXDQ Y4, Z4
	VPSLLQ $3, Z4, Z4
	VPMAXUQ Z4, Z7, Z7
	VPSUBUSW Z22, Z4, Z5
	ROUND(Z2, Z4, Z20)
	ROUND(Z3, Z5, Z2)
	XORSHIFT(33)
	VPMULLQ Z17, Z3, Z3
	XORSHIFT(29)
	VPMULLQ Z18, Z3, Z3
	XORSHIFT(32)
	VMOVDQU64 Z3, (DI)(CX*8)
	CMPQ CX, DX
	JEQ done
	ADDQ $8, CX
	CMPQ CX, DX
	CMOVQGT DX, CX
	JMP eight

done:
	VPCMPUQ $6, Z23, Z7, K1 // greater
	KORTESTB K1, K1
	SETNE anyLonger+96(FP)
	VZEROUPPER
	RET
