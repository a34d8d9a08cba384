// Command avo generates the AVX2 kernel of package checksum. It is a module of
// its own so that users of zklog do not depend on the generator.
package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	asm.ConstraintExpr("!purego")

	weights := asm.GLOBL("weights", asm.RODATA|asm.NOPTR)
	for i := range 64 {
		asm.DATA(i, operand.U8(64-i))
	}
	// Loading this at offset n gives a mask that keeps a block's last n bytes.
	tailMask := asm.GLOBL("tailMask", asm.RODATA|asm.NOPTR)
	for i := range 8 {
		asm.DATA(8*i, operand.U64(-uint64(i/4)))
	}

	asm.TEXT("sumsAVX2", asm.NOSPLIT, "func(p []byte) (plain, weighted uint32)")
	asm.Doc("sumsAVX2 returns the sum of p[i] and of (len(p)-i)*p[i].", "It needs 32 to maxBlock bytes.")
	asm.Pragma("noescape")
	at := operand.Mem{Base: asm.Load(asm.Param("p").Base(), asm.GP64())}
	left := asm.Load(asm.Param("p").Len(), asm.GP64())

	zero, plain, weighted, carried := zeroed(), zeroed(), zeroed(), zeroed()
	ones, high, low := asm.YMM(), asm.YMM(), asm.YMM()
	asm.VPCMPEQW(ones, ones, ones)
	asm.VPSRLW(operand.U8(15), ones, ones)
	asm.VMOVDQU(weights, high)
	asm.VMOVDQU(weights.Offset(32), low)

	add := func(block, weight reg.VecVirtual) {
		sum := asm.YMM()
		asm.VPSADBW(zero, block, sum)
		asm.VPADDD(sum, plain, plain)
		asm.VPMADDUBSW(weight, block, block)
		asm.VPMADDWD(ones, block, block)
		asm.VPADDD(block, weighted, weighted)
	}
	load := func(from operand.Mem) reg.VecVirtual {
		block := asm.YMM()
		asm.VMOVDQU(from, block)
		return block
	}

	asm.CMPQ(left, operand.U8(64))
	asm.JB(operand.LabelRef("half"))
	asm.Label("loop")
	asm.Comment("Each step of 64 bytes adds 64 to the weight of all bytes before it.")
	asm.VPADDD(plain, carried, carried)
	add(load(at), high)
	add(load(at.Offset(32)), low)
	asm.ADDQ(operand.U8(64), at.Base)
	asm.SUBQ(operand.U8(64), left)
	asm.CMPQ(left, operand.U8(64))
	asm.JAE(operand.LabelRef("loop"))
	asm.VPSLLD(operand.U8(6), carried, carried)

	asm.Label("half")
	asm.CMPQ(left, operand.U8(32))
	asm.JB(operand.LabelRef("tail"))
	shifted := asm.YMM()
	asm.VPSLLD(operand.U8(5), plain, shifted)
	asm.VPADDD(shifted, carried, carried)
	add(load(at), low)
	asm.ADDQ(operand.U8(32), at.Base)
	asm.SUBQ(operand.U8(32), left)

	asm.Label("tail")
	asm.Comment("Load the last 32 bytes and blank those already summed: no scalar loop.")
	count := asm.YMM()
	asm.VMOVQ(left, count.AsX())
	asm.VPBROADCASTD(count.AsX(), count)
	asm.VPMULUDQ(plain, count, count)
	asm.VPADDD(count, carried, carried)
	last, masks := load(at.Idx(left, 1).Offset(-32)), asm.GP64()
	asm.LEAQ(tailMask, masks)
	asm.VPAND(operand.Mem{Base: masks}.Idx(left, 1), last, last)
	add(last, low)
	asm.VPADDD(carried, weighted, weighted)

	asm.Store(total(plain), asm.Return("plain"))
	asm.Store(total(weighted), asm.Return("weighted"))
	asm.VZEROUPPER()
	asm.RET()
	asm.Generate()
}

func zeroed() reg.VecVirtual {
	v := asm.YMM()
	asm.VPXOR(v, v, v)
	return v
}

// total adds up the eight 32-bit lanes of v.
func total(v reg.VecVirtual) reg.GPVirtual {
	other, sum := asm.XMM(), asm.GP32()
	asm.VEXTRACTI128(operand.U8(1), v, other)
	asm.VPADDD(other, v.AsX(), v.AsX())
	for _, order := range []operand.U8{0x4e, 0xb1} {
		asm.VPSHUFD(order, v.AsX(), other)
		asm.VPADDD(other, v.AsX(), v.AsX())
	}
	asm.VMOVD(v.AsX(), sum)
	return sum
}
