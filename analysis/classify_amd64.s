//go:build !purego

#include "textflag.h"

#define SPLAT(value, X, Y) \
	MOVL $(value), AX \
	VMOVD AX, X \
	VPBROADCASTB X, Y

// HALF classifies 32 bytes. A range test shifts the range to the bottom of the
// signed bytes, where one comparison finds it.
#define HALF(in, out) \
	VMOVDQU in(SI), Y0 \
	VPOR Y5, Y0, Y1 \
	VPADDB Y6, Y1, Y1 \
	VPCMPGTB Y1, Y7, Y1 /* ASCII letters */ \
	VPAND Y5, Y1, Y2 \
	VPOR Y0, Y2, Y2 \
	VMOVDQU Y2, in(SI) \
	VPADDB Y8, Y0, Y2 \
	VPCMPGTB Y2, Y9, Y2 /* digits */ \
	VPOR Y2, Y1, Y1 \
	VPOR Y0, Y1, Y1 \
	VPMOVMSKB Y1, AX \
	MOVL AX, (out+0)(DI) \
	VPCMPEQB Y10, Y0, Y3 \
	VPCMPEQB Y11, Y0, Y1 \
	VPCMPEQB Y12, Y0, Y4 \
	VPOR Y3, Y1, Y1 \
	VPOR Y4, Y1, Y1 \
	VPMOVMSKB Y1, AX \
	MOVL AX, (out+8)(DI) \
	VPCMPEQB Y13, Y0, Y1 \
	VPOR Y3, Y1, Y1 \
	VPOR Y2, Y1, Y1 \
	VPMOVMSKB Y1, AX \
	MOVL AX, (out+16)(DI) \
	VPCMPEQB Y14, Y0, Y1 \
	VPMOVMSKB Y1, AX \
	MOVL AX, (out+24)(DI) \
	VPCMPEQB Y15, Y0, Y1 \
	VPMOVMSKB Y1, AX \
	MOVL AX, (out+32)(DI)

// func classifyAVX2(text []byte, blocks []block)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-48
	MOVQ text_base+0(FP), SI
	MOVQ blocks_base+24(FP), DI
	MOVQ blocks_len+32(FP), CX
	TESTQ CX, CX
	JZ done
	SPLAT(0x20, X5, Y5)
	SPLAT(0x80-0x61, X6, Y6)
	SPLAT(0x80+26, X7, Y7)
	SPLAT(0x80-0x30, X8, Y8)
	SPLAT(0x80+10, X9, Y9)
	SPLAT(0x24, X10, Y10) // $
	SPLAT(0x2b, X11, Y11) // +
	SPLAT(0x3c, X12, Y12) // <
	SPLAT(0x01, X13, Y13) // currencyMark
	SPLAT(0x23, X14, Y14) // #
	SPLAT(0x2d, X15, Y15) // -

loop:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $40, DI
	DECQ CX
	JNZ loop
	VZEROUPPER

done:
	RET
