/* Breaks the sorts' synchronisation in one place at a time. The oracle must catch each such mutant: one that
 * survives shows a weak check, a weak case or a needless barrier. */
#include "support.h"

enum { MAX_MUTANTS = 256, SEEDS = 3, CLUSTERED_KEYS = 12600 };

/* The `occurrence`th instruction that a family builds at a site. The warp barriers of a site go together,
 * since they are one barrier in an unrolled loop. */
struct mutant {
    char family[ACCY_MAX_NAME];
    accy_site site;
    uint32_t occurrence;
    uint8_t op;
    uint32_t cases; /* a bit for each that builds it */
};

static struct mutant mutants[MAX_MUTANTS];
static uint32_t mutant_count;

/* The oracle's own operations, and what their replacements are to do and have seen. */
static const struct device_ops *oracle_ops;
static struct {
    uint32_t case_index;
    const struct mutant *mutant; /* NULL to list them instead */
    bool reported;
} trial;

static bool reaches_look_back(const accy_kernel *kernel, const struct inst *inst) {
    do
        inst = operand_of(kernel, inst, 0);
    while (inst->op == OP_SLICE || inst->op == OP_VIEW);
    return inst->op == OP_PARAM && same_text(kernel->params[inst->imm].name, "look_back");
}

static bool is_mutable(const accy_kernel *kernel, const struct inst *inst) {
    return inst->op == OP_BARRIER || inst->op == OP_WARP_BARRIER ||
           (inst->ordering >= ACCY_RELAXED && reaches_look_back(kernel, inst));
}

static bool same_site(accy_site x, accy_site y) {
    return x.line == y.line && same_text(x.file, y.file);
}

static struct mutant mutant_at(const accy_kernel *kernel, const struct inst *inst) {
    struct mutant mutant = {.site = inst->site, .op = inst->op};
    const char *family = kernel->name + strlen("accy_kernel_sort_");
    memcpy(mutant.family, family, (size_t)(strstr(family, "_family") - family));
    for (const struct inst *earlier = kernel->insts; inst->op != OP_WARP_BARRIER && earlier < inst; earlier++)
        mutant.occurrence += earlier->op == inst->op && same_site(earlier->site, inst->site);
    return mutant;
}

static bool same_mutant(const struct mutant *x, const struct mutant *y) {
    return same_text(x->family, y->family) && same_site(x->site, y->site) && x->op == y->op &&
           x->occurrence == y->occurrence;
}

static void list(const struct mutant *mutant) {
    uint32_t i = 0;
    while (i < mutant_count && !same_mutant(&mutants[i], mutant))
        i++;
    assert_true(i < MAX_MUTANTS);
    if (i == mutant_count)
        mutants[mutant_count++] = *mutant;
    mutants[i].cases |= 1u << trial.case_index;
}

static accy_status load_mutated(struct device *device, const accy_kernel *kernel, struct module **module,
                                accy_error *cause) {
    /* From the end, so that a change leaves the count of earlier occurrences as it was. */
    for (struct inst *inst = kernel->insts + kernel->inst_count; --inst > kernel->insts;) {
        if (!is_mutable(kernel, inst))
            continue;
        struct mutant here = mutant_at(kernel, inst);
        if (!trial.mutant)
            list(&here);
        else if (same_mutant(&here, trial.mutant) && inst->ordering)
            inst->ordering = ACCY_PLAIN;
        else if (same_mutant(&here, trial.mutant))
            inst->op = OP_PART; /* which does nothing */
    }
    return oracle_ops->load(device, kernel, module, cause);
}

static accy_status launch_watched(struct device *device, struct module *module, uint32_t blocks,
                                  const struct launch_arg *args, void *stream, accy_error *cause) {
    accy_status status = oracle_ops->launch(device, module, blocks, args, stream, cause);
    trial.reported = status == ACCY_ERR_FAULT;
    return status;
}

static accy_status run_case(const struct sort_case *c, uint64_t seed, const struct mutant *mutant) {
    accy_context *oracle = NULL;
    assert_ok(accy_context_create(
        ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_ORACLE, .oracle_seed = seed), &oracle,
        &error));
    oracle_ops = oracle->device->ops;
    struct device_ops ops = *oracle_ops;
    ops.load = load_mutated;
    ops.launch = launch_watched;
    oracle->device->ops = &ops;
    trial.mutant = mutant;
    trial.reported = false;
    accy_status status = sort_case_run(oracle, c, &error);
    accy_context_destroy(oracle);
    return status;
}

enum verdict { SURVIVED, REPORTED, WRONG_RESULT, VERDICTS };

/* A warp barrier that only orders atomics prevents no race, so without it all that can show is the result.
 * Every other mutant must be reported. */
static enum verdict try_mutant(const struct mutant *mutant, const struct sort_case *cases) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        for (uint32_t i = 0; mutant->cases >> i; i++) {
            if (!(mutant->cases >> i & 1) || run_case(&cases[i], seed, mutant) != ACCY_ERR_FAULT)
                continue;
            if (trial.reported || mutant->op == OP_WARP_BARRIER)
                return trial.reported ? REPORTED : WRONG_RESULT;
        }
    return SURVIVED;
}

/* Gives the number of mutants with this op. */
static uint32_t mutants_of(uint8_t op) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < mutant_count; i++)
        count += mutants[i].op == op;
    return count;
}

static void assert_all_caught(const struct sort_case *cases, uint32_t count) {
    mutant_count = 0;
    for (trial.case_index = 0; trial.case_index < count; trial.case_index++)
        assert_ok(run_case(&cases[trial.case_index], 1, NULL));
    uint32_t verdicts[VERDICTS] = {0};
    for (const struct mutant *mutant = mutants; mutant < mutants + mutant_count; mutant++) {
        enum verdict verdict = try_mutant(mutant, cases);
        verdicts[verdict]++;
        if (verdict != REPORTED)
            print_message("%s: %s, %s at %s, occurrence %u\n", verdict ? "wrong result" : "survived",
                          mutant->family, op_info[mutant->op].name, site_text(mutant->site).text,
                          mutant->occurrence);
    }
    print_message("%u of %u mutants reported\n", verdicts[REPORTED], mutant_count);
    assert_int_equal(verdicts[SURVIVED], 0);
}

static void bitonic_block_mutants_are_caught(void **state) {
    (void)state;
    assert_all_caught(
        &(struct sort_case){{.structure = "bitonic_block,threads=128"}, {{.type = ACCY_I32}}, .n = 128}, 1);
    assert_int_equal(mutants_of(OP_BARRIER), 1 + 7 * 8 / 2);
}

/* Small tiles, so that each block in flight takes several. */
#define TILES ",threads=256,items=2"

static void onesweep_mutants_are_caught(void **state) {
    (void)state;
    /* Top digits that are spread. Then half the keys crowd the bins on chip, or fill three large buckets. */
    static uint64_t clustered[CLUSTERED_KEYS], bucketed[CLUSTERED_KEYS];
    for (uint64_t i = 0, random = 1; i < CLUSTERED_KEYS; i++) {
        uint64_t group = random_next(&random) % (CLUSTERED_KEYS / 100), bucket = i % 3;
        uint64_t noise = i % 2 ? random_next(&random) >> 24 : 0;
        clustered[i] = random_next(&group) >> 40 << 40 | noise;
        bucketed[i] = random_next(&bucket) ^ (i % 3 ? noise >> 32 : 0);
    }
    static const struct sort_case cases[] = {
        {{.structure = "onesweep" TILES}, {{.type = ACCY_U16}}, .n = 7000},
        {{.structure = "onesweep,masks=4,look_back=3,together=1,runs=1" TILES,
          .value_bytes = 12,
          .index_type = ACCY_U32,
          .layout = ACCY_ROWS},
         {{.type = ACCY_U8}},
         .n = 700,
         .rows = 9},
        {{.structure = "onesweep,hybrid_from=0", .value_bytes = 4, .index_type = ACCY_U32},
         {{.type = ACCY_U64}},
         .elements = clustered,
         .n = CLUSTERED_KEYS},
        {{.structure = "onesweep,hybrid_from=0"}, {{.type = ACCY_U64}}, .n = 4000},
        {{.structure = "onesweep,hybrid_from=0" TILES},
         {{.type = ACCY_U64}},
         .elements = bucketed,
         .n = CLUSTERED_KEYS},
    };
    assert_all_caught(cases, COUNT(cases));
    static const uint8_t kinds[] = {OP_BARRIER, OP_WARP_BARRIER, OP_LOAD, OP_STORE};
    for (size_t i = 0; i < COUNT(kinds); i++)
        assert_int_not_equal(mutants_of(kinds[i]), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bitonic_block_mutants_are_caught),
                                       cmocka_unit_test(onesweep_mutants_are_caught)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
