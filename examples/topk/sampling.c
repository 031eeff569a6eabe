/* One decoding step of a language model: the top k logits of each request, then the running sum of their
 * probabilities, which top-p cuts. Each request's k lies in device memory, and a step only enqueues work. */
#include <accy/pipeline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REQUESTS = 4, VOCABULARY = 151936, PADDED = 152064, MAX_K = 1024, SQUARINGS = 10 };
enum { BF16_MINUS_INFINITY = 0xff80, BF16_NAN = 0x7fc0 };

/* Everything that lives on the device, in one allocation. Logits are bf16. */
struct step {
    uint16_t logits[REQUESTS][PADDED], best[REQUESTS][MAX_K];
    int32_t k[REQUESTS], tokens[REQUESTS][MAX_K];
    float weights[REQUESTS][MAX_K];
};

struct sampler {
    accy_context *context;
    accy_registry *registry;
    accy_plan *top_k, *scan;
    accy_pipeline *weigh;
    struct step *device;
    void *workspace;
    uint64_t workspace_bytes;
};

static accy_error error;

static void check(accy_status status) {
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static accy_val load_logit(accy_builder *b, accy_val index) {
    accy_val bits = accy_load(b, accy_param(b, "best", ACCY_BF16, ACCY_READ), index);
    return accy_bitcast(b, ACCY_F32, accy_shl(b, bits, 16));
}

/* A model would have this kernel already: exp(logit - best logit), as a power of 1 + x / 1024. */
static void weigh(accy_builder *b, const accy_instance *instance) {
    accy_val slot = accy_add(b, accy_mul(b, accy_block(b), instance->threads), accy_thread(b));
    accy_val weight = accy_float(b, ACCY_F32, 0);
    accy_val token = accy_load(b, accy_param(b, "tokens", ACCY_I32, ACCY_READ), slot);
    ACCY_GUARD_WITH (b, accy_ge(b, token, 0), &weight, 1) {
        accy_val best = load_logit(b, accy_sub(b, slot, accy_rem(b, slot, MAX_K)));
        accy_val x = accy_sub(b, load_logit(b, slot), best);
        weight = accy_max(b, accy_add(b, accy_div(b, x, 1 << SQUARINGS), 1), 0);
        for (int i = 0; i < SQUARINGS; i++)
            weight = accy_mul(b, weight, weight);
    }
    accy_store(b, accy_param(b, "weights", ACCY_F32, ACCY_WRITE), slot, weight);
}

static accy_pipeline *weigh_pipeline(accy_registry *registry) {
    static const accy_family family = {sizeof family, .name = "weigh", .body = weigh};
    accy_pipeline *p = accy_pipeline_create(registry, "sampling.weigh", 1);
    accy_pipeline_buffer(p, ACCY_OPERAND, "best", ACCY_BF16, "%d", REQUESTS * MAX_K);
    accy_pipeline_buffer(p, ACCY_OPERAND, "tokens", ACCY_I32, "%d", REQUESTS * MAX_K);
    accy_pipeline_buffer(p, ACCY_RESULT, "weights", ACCY_F32, "%d", REQUESTS * MAX_K);
    accy_pipeline_stage(p, &family, ACCY_STRUCT(accy_instance, .threads = MAX_K), "grid = %d", REQUESTS);
    return p;
}

/* Compiles the kernels for every smaller shape too, and gives the workspace that serves them all. */
static uint64_t prepare(accy_plan *plan, const accy_args *greatest) {
    uint64_t bytes = 0;
    check(accy_plan_prepare(plan, greatest, &error));
    check(accy_plan_workspace(plan, greatest, &bytes, &error));
    return bytes;
}

static void create_sampler(struct sampler *s) {
    check(accy_context_create(NULL, &s->context, &error));
    const accy_key logit = {sizeof logit, ACCY_BF16, .descending = 1, .float_order = ACCY_NAN_LAST};
    const accy_problem top_k = {sizeof top_k,           ACCY_TOP_K,         &logit, .flags = ACCY_ROW_K,
                                .index_type = ACCY_I32, .layout = ACCY_ROWS};
    const accy_problem scan = {sizeof scan, ACCY_SCAN, ACCY_STRUCT(accy_key, .type = ACCY_F32),
                               .flags = ACCY_IN_PLACE, .layout = ACCY_ROWS};
    check(accy_plan_create(s->context, &top_k, &s->top_k, &error));
    check(accy_plan_create(s->context, &scan, &s->scan, &error));
    check(accy_registry_create(s->context, &s->registry, &error));
    s->weigh = weigh_pipeline(s->registry);
    check(accy_pipeline_prepare(s->weigh, ACCY_STRUCT(accy_pipeline_args, .buffer_count = 3), &error));

    uint64_t for_top_k =
        prepare(s->top_k, ACCY_STRUCT(accy_args, .n = VOCABULARY, .rows = REQUESTS, .k = MAX_K));
    uint64_t for_scan = prepare(s->scan, ACCY_STRUCT(accy_args, .n = MAX_K, .rows = REQUESTS));
    s->workspace_bytes = for_top_k > for_scan ? for_top_k : for_scan;
    check(accy_alloc(s->context, s->workspace_bytes, &s->workspace, &error));
    check(accy_alloc(s->context, sizeof *s->device, (void **)&s->device, &error));
}

/* Nothing here allocates, compiles or waits, so on a stream of its own it can be captured in a graph. */
static void enqueue_step(const struct sampler *s) {
    struct step *d = s->device;
    accy_args top_k = {sizeof top_k,
                       .n = VOCABULARY,
                       .rows = REQUESTS,
                       .stride = PADDED,
                       .k = MAX_K,
                       .fill_index = -1,
                       .keys = ACCY_STRUCT(accy_column, .in = d->logits, .out = d->best),
                       .indices = d->tokens,
                       .row_k = d->k,
                       .workspace = s->workspace,
                       .workspace_bytes = s->workspace_bytes};
    accy_pipeline_args weigh = {sizeof weigh, .buffer_count = 3,
                                .buffers = (void *[]){d->best, d->tokens, d->weights}};
    accy_args scan = {sizeof scan,
                      .n = MAX_K,
                      .rows = REQUESTS,
                      .keys = ACCY_STRUCT(accy_column, .in = d->weights),
                      .workspace = s->workspace,
                      .workspace_bytes = s->workspace_bytes};
    check(accy_plan_run(s->top_k, &top_k, &error));
    check(accy_pipeline_run(s->weigh, &weigh, &error));
    check(accy_plan_run(s->scan, &scan, &error));
}

static void destroy_sampler(const struct sampler *s) {
    accy_free(s->context, s->device);
    accy_free(s->context, s->workspace);
    accy_plan_destroy(s->top_k);
    accy_plan_destroy(s->scan);
    accy_registry_destroy(s->registry);
    accy_context_destroy(s->context);
}

/* ---- Made-up logits, and the same step in plain C ---- */

static float logit_of(uint16_t bits) {
    uint32_t word = (uint32_t)bits << 16;
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* They run from 2 to 32, and the higher the rarer. A grammar leaves the last request five tokens. */
static void make_logits(struct step *step) {
    uint64_t state = 1;
    for (int request = 0; request < REQUESTS; request++) {
        for (int token = 0; token < PADDED; token++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            uint16_t bits =
                (uint16_t)(0x4000 + (state >> 56) * (state >> 48 & 255) * (state >> 40 & 255) / 32768);
            step->logits[request][token] =
                request == REQUESTS - 1 && token % 30011 != 7777 ? BF16_MINUS_INFINITY : bits;
        }
        step->logits[request][100] = BF16_NAN;
    }
    memcpy(step->k, (const int32_t[REQUESTS]){1, 50, MAX_K, 20}, sizeof step->k);
}

static int beats(const uint16_t *logits, int x, int y) {
    return logit_of(logits[x]) > logit_of(logits[y]) || (logits[x] == logits[y] && x < y);
}

/* The tokens must be in order, and exactly k - 1 may beat the last. */
static int is_right(const struct step *step, int request) {
    const uint16_t *logits = step->logits[request];
    const int32_t *tokens = step->tokens[request];
    int k = step->k[request], better = 0, right = k == MAX_K || tokens[k] == -1;
    double sum = 0;
    for (int i = 0; i < k; i++) {
        double weight = 1 + (logit_of(logits[tokens[i]]) - logit_of(logits[tokens[0]])) / (1 << SQUARINGS);
        for (int j = 0; j < SQUARINGS; j++)
            weight = weight > 0 ? weight * weight : 0;
        sum += weight;
        double ratio = step->weights[request][i] / sum;
        right &= (i == 0 || beats(logits, tokens[i - 1], tokens[i])) && ratio > 0.999 && ratio < 1.001;
    }
    for (int token = 0; token < VOCABULARY; token++)
        better += beats(logits, token, tokens[k - 1]);
    return right && better == k - 1;
}

int main(void) {
    static struct step step;
    struct sampler s = {0};
    create_sampler(&s);
    make_logits(&step);
    check(accy_upload(s.context, s.device, &step, sizeof step, NULL, &error));
    enqueue_step(&s);
    check(accy_download(s.context, &step, s.device, sizeof step, NULL, &error));
    destroy_sampler(&s);

    for (int request = 0; request < REQUESTS; request++) {
        const float *sums = step.weights[request];
        int nucleus = 1;
        while (nucleus < MAX_K && sums[nucleus - 1] < 0.9f * sums[MAX_K - 1])
            nucleus++;
        printf("request %d: token %d leads, and %d of the top %d hold 90%%\n", request,
               step.tokens[request][0], nucleus, step.k[request]);
        if (!is_right(&step, request)) {
            fprintf(stderr, "request %d differs from plain C\n", request);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
