/* A plan never changes, so all who ask a context for the same problem get the same one, with its kernels. */
#include "engine/engine.h"

#include <search.h>

/* Bytes are compared, so a field that is added later can only keep plans apart, never confuse them. */
static int compare_keys_of(const accy_problem *x, const accy_problem *y) {
    int order = 0;
    for (uint32_t i = 0; !order && i < x->key_count; i++) {
        accy_key left = x->keys[i], right = y->keys[i];
        left.function = right.function;
        order = memcmp(&left, &right, sizeof left);
    }
    return order;
}

static int compare_plans(const void *first, const void *second) {
    const accy_problem *x = ((const accy_plan *)first)->problem, *y = ((const accy_plan *)second)->problem;
    uint64_t left_hash = problem_hash(x), right_hash = problem_hash(y); /* these cover the functions */
    if (left_hash != right_hash)
        return left_hash < right_hash ? -1 : 1;
    accy_problem left = *x;
    left.keys = y->keys;
    left.function = y->function;
    left.structure = y->structure;
    int order = memcmp(&left, y, sizeof left);
    order = order ? order : compare_keys_of(x, y);
    if (order || !x->structure || !y->structure)
        return order ? order : !!x->structure - !!y->structure;
    return strcmp(x->structure, y->structure);
}

accy_plan *share_plan(accy_context *context, accy_plan *made) {
    pthread_mutex_lock(&context->plans_lock);
    accy_plan *const *found = tsearch(made, &context->plans, compare_plans);
    accy_plan *shared = found ? *found : made;
    if (found && !shared->users++)
        shared->context = context;
    pthread_mutex_unlock(&context->plans_lock);
    return shared;
}

bool release_plan(accy_plan *plan) {
    accy_context *context = plan->context;
    if (!context)
        return true;
    pthread_mutex_lock(&context->plans_lock);
    bool was_last = !--plan->users;
    if (was_last)
        tdelete(plan, &context->plans, compare_plans);
    pthread_mutex_unlock(&context->plans_lock);
    return was_last;
}
