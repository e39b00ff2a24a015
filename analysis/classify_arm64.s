//go:build !purego

#include "textflag.h"

// CLASS looks up the classes of 16 bytes, and lowers their case. A table lookup
// reaches 64 entries and gives zero beyond them; the top bit is letterClass.
#define CLASS(in, out) \
	VTBL in.B16, [V16.B16, V17.B16, V18.B16, V19.B16], out.B16 \
	VSUB V24.B16, in.B16, V8.B16 \
	VTBL V8.B16, [V20.B16, V21.B16, V22.B16, V23.B16], V8.B16 \
	VUSHR $7, in.B16, V9.B16 \
	VORR V8.B16, out.B16, out.B16 \
	VORR V9.B16, out.B16, out.B16 \
	VAND V25.B16, out.B16, V8.B16 \
	VORR V8.B16, in.B16, in.B16

// MASK stores one class as 64 bits: each byte takes its bit's weight, and
// pairwise sums fold eight bytes into one.
#define MASK(class) \
	VMOVI $class, V12.B16 \
	VCMTST V12.B16, V4.B16, V8.B16 \
	VCMTST V12.B16, V5.B16, V9.B16 \
	VCMTST V12.B16, V6.B16, V10.B16 \
	VCMTST V12.B16, V7.B16, V11.B16 \
	VAND V26.B16, V8.B16, V8.B16 \
	VAND V26.B16, V9.B16, V9.B16 \
	VAND V26.B16, V10.B16, V10.B16 \
	VAND V26.B16, V11.B16, V11.B16 \
	VADDP V9.B16, V8.B16, V8.B16 \
	VADDP V11.B16, V10.B16, V10.B16 \
	VADDP V10.B16, V8.B16, V8.B16 \
	VADDP V8.B16, V8.B16, V8.B16 \
	FMOVD.P F8, 8(R1)

// func classifyNEON(text []byte, blocks []block, classes *[256]byte)
TEXT ·classifyNEON(SB), NOSPLIT, $0-56
	MOVD text_base+0(FP), R0
	MOVD blocks_base+24(FP), R1
	MOVD blocks_len+32(FP), R2
	MOVD classes+48(FP), R3
	CBZ R2, done
	VLD1.P 64(R3), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1 (R3), [V20.B16, V21.B16, V22.B16, V23.B16]
	VMOVI $64, V24.B16
	VMOVI $32, V25.B16
	MOVD $0x8040201008040201, R4
	VDUP R4, V26.D2

loop:
	VLD1 (R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	CLASS(V0, V4)
	CLASS(V1, V5)
	CLASS(V2, V6)
	CLASS(V3, V7)
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0)
	MASK(1)
	MASK(2)
	MASK(4)
	MASK(8)
	MASK(16)
	SUBS $1, R2
	BNE loop

done:
	RET
