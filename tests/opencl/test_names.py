"""The kernels' names are none of OpenCL C's own.

PoCL and NVIDIA let a function overload a built-in, but Apple's and older AMD compilers refuse the whole program.
"""

import re
from pathlib import Path

import pytest

KERNELS = sorted((Path(__file__).parents[2] / "kernels").glob("*.cl"))
POCL_HEADER = Path("/usr/share/pocl/include/opencl-c.h")

FUNCTIONS = """
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc erf exp
    exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma lgamma_r log log2 log10
    log1p logb mad maxmag minmag modf nan nextafter pow pown powr remainder remquo rint rootn round rsqrt sin sincos
    sinh sinpi sqrt tan tanh tanpi tgamma trunc abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min
    mul_hi rotate sub_sat upsample popcount mad24 mul24 degrees mix radians step smoothstep sign cross dot distance
    length normalize fast_distance fast_length fast_normalize isequal isnotequal isgreater isgreaterequal isless
    islessequal islessgreater isfinite isinf isnan isnormal isordered isunordered signbit any all bitselect select
    barrier mem_fence read_mem_fence write_mem_fence wait_group_events prefetch shuffle shuffle2 vec_step printf
    to_global to_local to_private enqueue_kernel enqueue_marker
"""
WORDS = """
    auto break case char const continue default do double else enum extern float for goto if inline int long register
    restrict return short signed sizeof static struct switch typedef union unsigned void volatile while global local
    constant private generic kernel read_only write_only read_write uniform pipe true false complex imaginary size_t
    ptrdiff_t intptr_t uintptr_t sampler_t event_t queue_t
"""
SCALAR = "(bool|u?char|u?short|u?int|u?long|half|float|double|quad)"
TYPES = re.compile(rf"{SCALAR}(\d+(x\d+)?)?|image\dd\w*_t")
FAMILIES = re.compile(
    rf"(as|convert)_{SCALAR}\d*(_sat)?(_rt[enpz])?|v(load|store)a?(_half)?\d*(_rt[enpz])?"
    r"|(get|native|half|atomic|atom|async|work_group|sub_group|read_image|write_image)_\w+"
)


def code_of(path):
    return re.sub(r"//.*", "", path.read_text("utf-8"))


def global_names(code):
    """The functions, macros and types that the code defines."""
    functions = re.findall(r"^(?:INLINE|static|__kernel|void)\b[^(\n]*?(\w+)\((?!\()", code, re.MULTILINE)
    macros = re.findall(r"^#define (\w+)", code, re.MULTILINE)
    types = re.findall(r"^(?:typedef .*|\}) (\w+);", code, re.MULTILINE)
    return {*functions, *macros, *types}


def variables(code):
    """The names that follow a type of OpenCL's or of ours. One may hide a function, but may not be a reserved word."""
    declaration = rf"\b(?:{SCALAR}\d*|real|whole|iq|[A-Z][a-z]+) \*?(?:restrict )?(?P<name>\w+)(?=\s*[=,;)\[])"
    return {match["name"] for match in re.finditer(declaration, code)}


def is_reserved(name):
    return name in WORDS.split() or TYPES.fullmatch(name)


def clashes(code):
    built_in = {name for name in global_names(code) if name in FUNCTIONS.split() or FAMILIES.fullmatch(name)}
    return built_in | set(filter(is_reserved, global_names(code) | variables(code)))


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.name)
def test_no_name_is_built_in_or_reserved(path):
    assert global_names(code_of(path))
    assert clashes(code_of(path)) == set()


def test_each_kind_of_clash_is_found():
    code = """
INLINE void mix(uint half, __global float *restrict pipe) { const Complex complex = 0; uint step; }
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void select(const Batch batch)
#define native_thing 1
typedef float quad;
"""
    assert clashes(code) == {"mix", "half", "pipe", "complex", "select", "native_thing", "quad"}


@pytest.mark.skipif(not POCL_HEADER.exists(), reason="needs PoCL's header")
def test_no_name_is_declared_by_a_real_compiler():
    declared = set(re.findall(r"__ovld\b[^(;\n]*?(\w+)\(", POCL_HEADER.read_text("utf-8")))
    assert {"mix", "select", "vload4"} <= declared
    ours = set().union(*(global_names(code_of(path)) for path in KERNELS))
    assert {"analyse", "transform", "convert", "Batch"} <= ours
    assert ours & declared == set()
