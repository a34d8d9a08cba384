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

	// The weights fall from 64 to 1, and zeros follow.
	weights := asm.GLOBL("weights", asm.RODATA|asm.NOPTR)
	for i := range 96 {
		asm.DATA(i, operand.U8(max(64-i, 0)))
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

	advance := func(mask uint8) reg.GPVirtual {
		n := asm.GP64()
		asm.MOVQ(left, n)
		asm.ANDQ(operand.U8(mask), n)
		asm.ADDQ(n, at.Base)
		return n
	}

	asm.Comment("Records differ in length, so a branch on that would often be mispredicted.",
		"The first len%32 bytes are picked by their weights.")
	block, table, mask := load(at), asm.GP64(), asm.YMM()
	asm.LEAQ(weights.Offset(64), table)
	asm.SUBQ(advance(31), table)
	weight := load(operand.Mem{Base: table})
	asm.VPCMPGTB(zero, weight, mask)
	asm.VPAND(mask, block, block)
	add(block, weight)

	asm.Comment("The next 32 count only if they are left over from the steps of 64.")
	block = load(at)
	asm.VMOVQ(advance(32), mask.AsX())
	asm.VPBROADCASTB(mask.AsX(), mask)
	asm.VPCMPGTB(zero, mask, mask)
	asm.VPAND(mask, block, block)
	asm.VPAND(plain, mask, mask)
	asm.VPSLLD(operand.U8(5), mask, mask)
	asm.VPADDD(mask, weighted, weighted)
	add(block, low)

	asm.SHRQ(operand.U8(6), left)
	asm.JZ(operand.LabelRef("done"))
	asm.Label("loop")
	asm.Comment("Each step of 64 bytes adds 64 to the weight of all bytes before it.")
	asm.VPADDD(plain, carried, carried)
	add(load(at), high)
	add(load(at.Offset(32)), low)
	asm.ADDQ(operand.U8(64), at.Base)
	asm.DECQ(left)
	asm.JNZ(operand.LabelRef("loop"))
	asm.VPSLLD(operand.U8(6), carried, carried)
	asm.VPADDD(carried, weighted, weighted)

	asm.Label("done")
	asm.Comment("Add up both at once: plain in the low half of each 64 bits, weighted in the high.")
	other, result := asm.YMM(), asm.GP64()
	asm.VPSLLQ(operand.U8(32), weighted, other)
	asm.VPADDD(other, weighted, weighted)
	asm.VPBLENDD(operand.U8(0xaa), weighted, plain, plain)
	asm.VEXTRACTI128(operand.U8(1), plain, other.AsX())
	asm.VPADDD(other.AsX(), plain.AsX(), plain.AsX())
	asm.VPSHUFD(operand.U8(0x4e), plain.AsX(), other.AsX())
	asm.VPADDD(other.AsX(), plain.AsX(), plain.AsX())
	asm.VMOVQ(plain.AsX(), result)
	asm.Store(result.As32(), asm.Return("plain"))
	asm.SHRQ(operand.U8(32), result)
	asm.Store(result.As32(), asm.Return("weighted"))
	asm.VZEROUPPER()
	asm.RET()
	asm.Generate()
}

func zeroed() reg.VecVirtual {
	v := asm.YMM()
	asm.VPXOR(v, v, v)
	return v
}
