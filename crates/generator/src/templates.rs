//! The operators and built-in functions that expressions are made of.
//!
//! In a template, `@` is the result's type, and a letter after `$` is an operand:
//!
//! | | |
//! | --- | --- |
//! | `T`, `S` | the result's type, and its scalar |
//! | `f`, `i`, `u`, `b` | that kind, as wide as the result |
//! | `F`, `I`, `U`, `B` | a scalar of that kind |
//! | `2`, `3`, `4` | a vector of floats |
//! | `w` | an `ivec3` |

/// The widths that a result may have.
#[derive(Clone, Copy)]
pub(crate) enum Widths {
    Any,
    Vectors,
    Only(u32),
}

/// The option that a template needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    Nothing,
    BitFunctions,
    Inexact,
    /// Inexact, and likely to give a NaN or an infinity, which would drown the rest if common.
    Wild,
    Derivatives,
    Textures,
    SizedTypes,
    Subgroups,
}

pub(crate) struct Family {
    /// The letters of the kinds that a result may have.
    pub kinds: &'static str,
    pub widths: Widths,
    pub needs: Needs,
    /// Separated by `;`.
    pub templates: &'static str,
}

const fn family(
    kinds: &'static str,
    widths: Widths,
    needs: Needs,
    templates: &'static str,
) -> Family {
    Family {
        kinds,
        widths,
        needs,
        templates,
    }
}

use {Needs::*, Widths::*};

#[rustfmt::skip]
pub(crate) const FAMILIES: &[Family] = &[
    family("fiu", Any, Nothing, "($T + $T); ($T - $T); ($T + $S); (-$T); min($T, $T); max($T, $T)"),
    family("fiub", Any, Nothing, "($B ? $T : $T)"),
    family("fiub", Vectors, Nothing, "@($S)"),
    family("fiub", Only(2), Nothing, "@($S, $S); $T.yx"),
    family("fiub", Only(3), Nothing, "@($S, $S, $S); $T.zxx"),
    family("fiub", Only(4), Nothing, "@($S, $S, $S, $S); $T.wzxy"),

    family("f", Any, Nothing, "abs($T); floor($T); ceil($T); trunc($T); fract($T); roundEven($T);
        sign($T); step($T, $T); mix($T, $T, $b); clamp($T, 0.0, 1.0); @($i >> 24); @($u & 255u);
        @($b); floor(clamp($T, -8.0, 8.0) * clamp($T, -64.0, 64.0) + $T);
        floor($T - clamp($T, -64.0, 64.0) * 0.75); floor(mix($T, $T, 0.25))"),
    family("f", Only(1), Nothing, "floor(dot(clamp($3, -8.0, 8.0), clamp($3, -8.0, 8.0)))"),
    family("f", Any, Inexact, "($T * $T); ($T * $S); ($T * $T + $T); ($T - $T * $T); ($T * $T - $T);
        fma($T, $T, $T); ($T / (abs($T) + 0.5)); sqrt(abs($T)); mix($T, $T, $T); sin($T); cos($T);
        clamp($T, $T, $T); @($i); @($u)"),
    family("f", Any, Wild, "($T / $T); mod($T, $T); sqrt($T); inversesqrt($T); smoothstep($T, $T, $T);
        tan($T); asin($T); acos($T); atan($T); atan($T, $T); sinh($T); tanh($T); asinh($T); exp($T);
        exp2($T); log($T); log2(abs($T)); pow($T, $T); pow(abs($T), @(2.2)); ldexp($T, $i);
        uintBitsToFloat($u); normalize($T); reflect($T, $T)"),
    family("f", Only(1), Inexact, "dot($3, $3); length($2)"),
    family("f", Only(2), Inexact, "(mat2($4) * $T); unpackHalf2x16($U)"),
    family("f", Only(3), Inexact, "cross($T, $T)"),
    family("f", Only(4), Inexact, "unpackUnorm4x8($U)"),
    family("f", Any, Derivatives, "dFdx($T); dFdy($T); fwidth($T)"),
    family("f", Only(1), Textures, "textureLod(picture, $2, $F).x; texture(picture, $2 * 0.1).y"),
    family("f", Only(4), Textures, "texture(picture, $2); texelFetch(picture, ivec2(id, $I & 3), 0)"),

    family("iu", Any, Nothing, "($T * $T); ($T & $T); ($T | $T); ($T ^ $T); (~$T); ($T << ($u & 31u));
        ($T >> ($U & 31u)); ($T >> 8 & @(255)); ($T / @(7)); (($T & @(65535)) % @(5));
        ($T / (($T & @(63)) + @(1))); clamp($T, @(2), @(90)); @($b)"),
    family("i", Any, Nothing, "@($u); @($f); abs($T >> 1); sign($T)"),
    family("u", Any, Nothing, "@($i); @(abs($f)); ($T % (($T >> 9) + 1u))"),
    family("iu", Any, BitFunctions, "bitfieldReverse($T); bitfieldExtract($T, $I & 15, $I & 15);
        bitfieldInsert($T, $T, $I & 15, 7)"),
    family("i", Any, BitFunctions, "bitCount($u); findMSB($i); findMSB($u); findLSB($u)"),
    family("iu", Any, Inexact, "($T / $T); ($T % $S); ($T << $i); ($T >> $u); @($f); mix($T, $T, $b)"),
    family("i", Any, Inexact, "abs($T); floatBitsToInt($f)"),
    family("u", Only(1), Inexact, "packHalf2x16($2); packUnorm4x8($4); packSnorm2x16($2)"),

    family("b", Only(1), Nothing, "($F < $F); ($F <= $F); ($F > $F); ($F >= $F); ($F == $F); ($F != $F);
        ($I < $I); ($I >= $I); ($I == $I); ($U <= $U); ($U > $U); ($U != $U); (($U & 3u) == 1u);
        (($I & 1) != 0); ($B && $B); ($B || $B); ($B ^^ $B); (!$B); ($B == $B); ($w != $w);
        any(lessThan($3, $3)); all(greaterThan($w, $w))"),
    family("b", Vectors, Nothing, "lessThan($f, $f); greaterThanEqual($i, $i); notEqual($u, $u); not($T)"),
    family("f", Only(1), SizedTypes, "float(float16_t($F) * float16_t($F) + float16_t($F));
        float(sqrt(abs(float16_t($F)))); float(int64_t($I) * int64_t($I)); float(int8_t($I));
        float(dot(f16vec2($2), f16vec2($2)))"),
    family("iu", Only(1), SizedTypes, "@(int8_t($I) * int8_t($I)); @(uint8_t($U) + uint8_t($U));
        @(int16_t($I) >> ($U & 15u)); @(uint16_t($U) / uint16_t($U)); @(float16BitsToUint16(float16_t($F)));
        @((int64_t($I) * int64_t($U)) >> ($U & 63u)); @(pack64(uvec2($U, $U)) / uint64_t($U));
        @((uint64_t($U) << ($U & 63u)) - uint64_t($U) >> 32); @(int64_t($F) >> 9)"),
    family("b", Only(1), SizedTypes, "(int64_t($I) * int64_t($I) < int64_t($U)); (int8_t($I) < int8_t($I))"),
    family("fiu", Any, Subgroups, "subgroupAdd($T); subgroupMax($T); subgroupExclusiveAdd($T);
        subgroupInclusiveMin($T); subgroupClusteredMul($T, 4u); subgroupBroadcastFirst($T);
        subgroupShuffle($T, $U); subgroupShuffleXor($T, 5u); subgroupShuffleUp($T, $U & 3u);
        subgroupQuadSwapDiagonal($T)"),
    family("u", Only(1), Subgroups, "subgroupBallot($B).x; subgroupXor($T); gl_SubgroupInvocationID"),
    family("b", Only(1), Subgroups, "subgroupAny($B); subgroupAll($B); subgroupAllEqual($I); subgroupElect()"),
    family("b", Any, Inexact, "isnan($f); isinf($f); @($f)"),
];
