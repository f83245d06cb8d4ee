#include "core/knowledge/constants.h"

#include <inttypes.h>

/* Names count up from `first`, and "-" stands for a number that has none. */
static const struct {
    const char *parameters;
    int first;
    const char *names;
} constants[] = {
    {"trans trans[ab]", 0, "N T C"},
    {"computeType", 64,
     "16F 16F_PEDANTIC - - 32F 32F_PEDANTIC 64F 64F_PEDANTIC 32I 32I_PEDANTIC 32F_FAST_16F "
     "32F_FAST_16BF - 32F_FAST_TF32"},
    {"dataType", 0,
     "float32 float64 float16 int8 int32 int8x4 uint8 uint8x4 int8x32 bfloat16 int64 bool fp8_e4m3 fp8_e5m2"},
    {"*type", 0,
     "float32 float64 float16 int8 complex64 complex128 complex32 - uint8 - int32 - uint32 - bfloat16 - int4 - "
     "uint4 - int16 - uint16 - int64 - uint64 - fp8_e4m3 fp8_e5m2 fp8_ue8m0 fp6_e2m3 fp6_e3m2 fp4_e2m1"},
    {"transform", 0x29, "C2C R2C - C2R"},
    {"transform", 0x69, "Z2Z D2Z - Z2D"},
};

const char *constant_text(Arena *arena, const char *parameter, int64_t value) {
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        StringList names =
            text_split(arena, text_matches(constants[i].parameters, parameter) ? constants[i].names : NULL, " ");
        uint64_t index = (uint64_t)value - (uint64_t)constants[i].first;
        if (index < names.count && *names.items[index] != '-') {
            return names.items[index];
        }
    }
    return text_format(arena, "%" PRId64, value);
}
