//go:build !purego

#include "textflag.h"

// EIGHT appends to out the positions of the set bits of one byte.
#define EIGHT(mask, out) \
	MOVBLZX mask, AX \
	VPMOVZXBD (R8)(AX*8), Y0 \
	POPCNTL AX, AX \
	VPADDD Y1, Y0, Y0 \
	VMOVDQU Y0, (out) \
	LEAQ (out)(AX*4), out

#define BOTH(at) \
	EIGHT(at(SI), DI) \
	EIGHT((8+at)(SI), BX) \
	VPADDD Y2, Y1, Y1

// func listEdgesAVX2(starts, ends []uint32, blocks []edges, places *[256]uint64)
TEXT ·listEdgesAVX2(SB), NOSPLIT, $0-80
	MOVQ starts_base+0(FP), DI
	MOVQ ends_base+24(FP), BX
	MOVQ blocks_base+48(FP), SI
	MOVQ blocks_len+56(FP), CX
	MOVQ places+72(FP), R8
	VPXOR Y1, Y1, Y1 // the offset of the byte's first bit
	MOVL $8, AX
	VMOVD AX, X2
	VPBROADCASTD X2, Y2
	JMP next

block:
	BOTH(0)
	BOTH(1)
	BOTH(2)
	BOTH(3)
	BOTH(4)
	BOTH(5)
	BOTH(6)
	BOTH(7)
	ADDQ $16, SI

next:
	DECQ CX
	JGE block
	VZEROUPPER
	RET
