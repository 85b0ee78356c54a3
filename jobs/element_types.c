#include "element_types.h"

/* clang-format off */
const struct element_type element_types[TYPE_END] = {
    [AKD_BOOL] = {"bool", { 8, KIND_BOOL,      0}},
    [AKD_U8]   = {"u8",   { 8, KIND_UNSIGNED,  0}},
    [AKD_I8]   = {"i8",   { 8, KIND_SIGNED,    0}},
    [AKD_U16]  = {"u16",  {16, KIND_UNSIGNED,  0}},
    [AKD_I16]  = {"i16",  {16, KIND_SIGNED,    0}},
    [AKD_U32]  = {"u32",  {32, KIND_UNSIGNED,  0}},
    [AKD_I32]  = {"i32",  {32, KIND_SIGNED,    0}},
    [AKD_U64]  = {"u64",  {64, KIND_UNSIGNED,  0}},
    [AKD_I64]  = {"i64",  {64, KIND_SIGNED,    0}},
    [AKD_F16]  = {"f16",  {16, KIND_FLOAT,    10}},
    [AKD_BF16] = {"bf16", {16, KIND_FLOAT,     7}},
    [AKD_F32]  = {"f32",  {32, KIND_FLOAT,    23}},
    [AKD_F64]  = {"f64",  {64, KIND_FLOAT,    52}},
    [AKD_TIME] = {"time", {64, KIND_TIME,      0}},
};
/* clang-format on */
