#include "families/policy.h"
#include "ptx/ptx.h"

static const struct select_policy select_h100 = {512, 112 << 10, 1 << 14, 1 << 18, 1 << 30};

static const struct policy policies[] = {
    {"Volta and Turing", "guessed", 70, 64 << 10, &select_h100, .scan = {256}, .light_pass = {384, 1, 48, 2},
     .heavy_pass = {384, 1, 32, 2}, .sort = {1 << 14, 1 << 19, 4096}, .hybrid_from = 1 << 20},
    {"Ampere, Ada and Blackwell with 99 KB", "guessed", 80, 99 << 10, &select_h100, .scan = {256},
     .light_pass = {256, 2, 48, 4}, .heavy_pass = {384, 1, 32, 2}, .sort = {1 << 15, 1 << 19, 7168},
     .hybrid_from = 1 << 20},
    {"A100 and Orin", "guessed", 80, 163 << 10, &select_h100, .scan = {512},
     .light_pass = {256, 2, 48, 4, 1 << 19}, .heavy_pass = {512, 1, 32, 2, 1 << 19},
     .sort = {1 << 15, 1 << 20, 12288}, .hybrid_from = 1 << 20},
    {"Hopper, and Blackwell with 227 KB", "measured on an H100, with prototypes", 90, 227 << 10, &select_h100,
     .scan = {512, true}, .light_pass = {256, 2, 48, 4, 1 << 19}, .heavy_pass = {512, 1, 32, 2, 1 << 19},
     .sort = {1 << 15, 1 << 21, 16384}, .hybrid_from = 1 << 20},
};

const struct policy *policy_at(uint32_t index) {
    return index < COUNT(policies) ? &policies[index] : NULL;
}

const struct policy *policy_for(uint32_t arch) {
    const struct policy *policy = &policies[COUNT(policies) - 1];
    arch = arch ? arch : ORACLE_ARCH;
    while (policy > policies && (policy->arch > arch || policy->shared_bytes > shared_bytes_of(arch)))
        policy--;
    return policy;
}
