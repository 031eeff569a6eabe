/* What shared code derives from a family's entry: validity, target, shape profile and fingerprint. */
#include "pipeline/registry.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_THREADS = 256, MAX_ITEMS = 256, KNOWN_FLAGS = 2 * ACCY_ANY_GRID - 1 };

static accy_status read_family(accy_family *family, const accy_family *theirs, accy_error *error) {
    TRY(read_sized(family, sizeof *family, theirs, "accy_family", error));
    family->version = family->version ? family->version : 1;
    family->group = family->group ? family->group : "user";
    family->type = family->type ? family->type : ACCY_U32;
    family->max_blocks = family->max_blocks ? (uint32_t)min_u64(family->max_blocks, MAX_GRID) : MAX_GRID;
    if (!is_safe_name(family->group, "") || !is_safe_name(family->name, "") ||
        (family->extent && !is_safe_name(family->extent, "")))
        return fail(error, ACCY_ERR_ARGUMENT, "a family's group, name and extent must be C identifiers");
    if (!family->body)
        return fail(error, ACCY_ERR_ARGUMENT, "family %s has no body", family->name);
    if ((family->flags & ~KNOWN_FLAGS) || family->reserved)
        return fail(error, ACCY_ERR_VERSION, "family %s sets a flag that this accy does not know",
                    family->name);
    return ACCY_OK;
}

/* Clears the choices that the family does not take, and defaults the others. */
static accy_status read_choices(struct member *m, struct arena *arena, accy_error *error) {
    accy_instance *instance = &m->instance;
    uint32_t takes = m->family.flags;
    instance->items = (takes & ACCY_TAKES_ITEMS) && instance->items ? instance->items : 1;
    instance->k = takes & ACCY_TAKES_K ? instance->k : 0;
    instance->type = (takes & ACCY_TAKES_TYPE) && instance->type ? instance->type : m->family.type;
    instance->inclusive = (takes & ACCY_TAKES_INCLUSIVE) && instance->inclusive;
    instance->variant = takes & ACCY_TAKES_VARIANT ? instance->variant : 0;
    if (instance->axis && !is_safe_name(instance->axis, ""))
        return fail(error, ACCY_ERR_ARGUMENT, "%s: the axis must be named by a C identifier", m->family.name);
    if (!(instance->axis = arena_text(arena, instance->axis ? instance->axis : DEFAULT_AXIS)))
        return out_of_memory(error);
    if (instance->items > MAX_ITEMS || !is_element(instance->type))
        return fail(error, ACCY_ERR_ARGUMENT, "%s: needs a valid type, and at most %u items", m->family.name,
                    MAX_ITEMS);
    m->options_hash = hash_number(HASH_START, instance->variant);
    const unsigned char *settings = takes & ACCY_TAKES_VARIANT ? instance->settings : NULL;
    instance->settings_bytes = settings ? instance->settings_bytes : 0;
    instance->settings = settings ? arena_copy(arena, settings, instance->settings_bytes) : NULL;
    if (settings && !instance->settings)
        return out_of_memory(error);
    for (uint64_t i = 0; i < instance->settings_bytes; i++)
        m->options_hash = hash_number(m->options_hash, settings[i]);
    if (!(takes & ACCY_TAKES_PROBLEM)) {
        instance->problem = NULL;
        return ACCY_OK;
    }
    TRY(problem_resolve(instance->problem, arena, &instance->problem, error));
    instance->type = instance->problem->keys->type;
    m->options_hash = hash_number(m->options_hash, problem_hash(instance->problem));
    return ACCY_OK;
}

static bool takes_threads(const accy_family *family, uint32_t threads) {
    return threads && threads % WARP_SIZE == 0 && threads <= MAX_THREADS &&
           (!(family->flags & ACCY_POWER_OF_TWO) || is_power_of_two(threads));
}

static void set_threads(struct member *m, uint32_t threads) {
    m->instance.threads = threads;
    m->extent_per_block = (uint64_t)threads * m->instance.items;
    m->least_extent = max_u64(m->instance.k, 1);
    m->greatest_extent =
        m->family.flags & ACCY_ANY_GRID ? UINT64_MAX : m->extent_per_block * m->family.max_blocks;
}

static accy_status check_extent(const struct member *m, uint64_t extent, accy_error *error) {
    if (extent >= m->least_extent && extent <= m->greatest_extent)
        return ACCY_OK;
    return fail(error, ACCY_ERR_LIMIT,
                "%s with %u threads takes an extent from %" PRIu64 " to %" PRIu64 ", not %" PRIu64,
                m->family.name, m->instance.threads, m->least_extent, m->greatest_extent, extent);
}

static accy_status choose_threads(struct member *m, accy_error *error) {
    uint32_t threads = m->instance.threads;
    uint64_t extent = m->instance.extent;
    if ((m->family.flags & ACCY_TAKES_K) && !m->instance.k)
        return fail(error, ACCY_ERR_ARGUMENT, "%s needs a k of at least 1", m->family.name);
    if (threads && !takes_threads(&m->family, threads))
        return fail(error, ACCY_ERR_ARGUMENT, "%s takes %s up to 1024 threads, not %u", m->family.name,
                    m->family.flags & ACCY_POWER_OF_TWO ? "a power of two from 32" : "a multiple of 32",
                    threads);
    set_threads(m, threads ? threads : extent ? MAX_THREADS : DEFAULT_THREADS);
    for (uint32_t fewer = WARP_SIZE; !threads && extent && fewer < m->instance.threads; fewer += WARP_SIZE)
        if (takes_threads(&m->family, fewer) &&
            ceil_div(extent, (uint64_t)fewer * m->instance.items) <= m->family.max_blocks)
            set_threads(m, fewer);
    m->instance.extent = extent ? extent : m->greatest_extent;
    if (m->least_extent > m->greatest_extent)
        return fail(error, ACCY_ERR_LIMIT, "%s with %u threads takes a k of at most %" PRIu64 ", not %u",
                    m->family.name, m->instance.threads, m->greatest_extent, m->instance.k);
    return check_extent(m, m->instance.extent, error);
}

static accy_status name_target(struct member *m, accy_error *error) {
    const accy_instance *instance = &m->instance;
    uint32_t takes = m->family.flags;
    char items[16] = "", k[16] = "", options[16] = "";
    if (takes & ACCY_TAKES_ITEMS)
        (void)snprintf(items, sizeof items, "x%u", instance->items);
    if (takes & ACCY_TAKES_K)
        (void)snprintf(k, sizeof k, "x%u", instance->k);
    if (takes & (ACCY_TAKES_VARIANT | ACCY_TAKES_PROBLEM))
        (void)snprintf(options, sizeof options, "_%08x", (uint32_t)(m->options_hash >> 32));
    const char *mode = !(takes & ACCY_TAKES_INCLUSIVE) ? ""
                       : instance->inclusive           ? "_inclusive"
                                                       : "_exclusive";
    int length =
        snprintf(m->target, sizeof m->target, "accy.kernel.%s.%s_family_%u%s%s%s_%s%s", m->family.group,
                 m->family.name, instance->threads, items, k, mode, accy_type_name(instance->type), options);
    if (length > ACCY_MAX_NAME)
        return fail(error, ACCY_ERR_LIMIT, "the target of %s is longer than %u characters", m->family.name,
                    ACCY_MAX_NAME);
    return ACCY_OK;
}

accy_status member_resolve(const accy_family *family, const accy_instance *instance, struct arena *arena,
                           struct member *member, accy_error *error) {
    *member = (struct member){.instance.size = sizeof(accy_instance)};
    TRY(read_family(&member->family, family, error));
    if (instance)
        TRY(read_sized(&member->instance, sizeof member->instance, instance, "accy_instance", error));
    TRY(read_choices(member, arena, error));
    TRY(choose_threads(member, error));
    return name_target(member, error);
}

accy_status accy_family_covers(const accy_family *family, const accy_instance *instance, uint64_t extent,
                               uint32_t *threads, accy_error *error) {
    accy_instance wanted = {.size = sizeof wanted};
    if (instance)
        TRY(read_sized(&wanted, sizeof wanted, instance, "accy_instance", error));
    wanted.extent = extent;
    struct arena arena = {0};
    struct member member;
    accy_status status = member_resolve(family, &wanted, &arena, &member, error);
    arena_free(&arena);
    TRY(status);
    TRY(check_extent(&member, extent, error));
    if (threads)
        *threads = member.instance.threads;
    return ACCY_OK;
}

uint64_t member_fingerprint(const struct member *member, const accy_kernel *kernel) {
    uint64_t hash = hash_text(hash_text(HASH_START, member->family.group), member->family.name);
    for (const accy_param_info *param = kernel->params; param < kernel->params + kernel->param_count; param++)
        hash =
            hash_number(hash_text(hash_text(hash, param->name), accy_type_name(param->type)), param->access);
    return hash_number(hash_number(hash, member->least_extent), member->greatest_extent);
}

accy_bound member_bound(const struct member *member, const accy_param_info *scalar) {
    accy_bound bound = {scalar->name, 0, value_mask(scalar->type) >> type_in(scalar->type, SIGNED), 1};
    for (const accy_bound *own = member->family.bounds; own && own->scalar; own++)
        if (same_text(own->scalar, scalar->name))
            bound = (accy_bound){own->scalar, own->least, min_u64(own->greatest, bound.greatest),
                                 max_u64(own->step, 1)};
    if (member->family.extent && same_text(member->family.extent, scalar->name)) {
        bound.least = max_u64(bound.least, member->least_extent);
        bound.greatest = min_u64(bound.greatest, member->greatest_extent);
    }
    return bound;
}

bool member_takes_negative(const struct member *member, const accy_param_info *scalar) {
    for (const accy_bound *own = member->family.bounds; own && own->scalar; own++)
        if (same_text(own->scalar, scalar->name))
            return false;
    return type_in(scalar->type, SIGNED) && !member_bound(member, scalar).least;
}
