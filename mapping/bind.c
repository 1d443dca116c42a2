#include "mapping/bind.h"

#include <string.h>

constexpr int MAX_BOUND_RANKS = 65536;

struct pool {
    GArray *units; /* indexes, in the order in which they are handed out */
    char *device;
    uint32_t ranks;
};

struct seat {
    hwloc_bitmap_t cpus;
    uint32_t pool;
    uint32_t nth; /* in its pool */
};

struct plan {
    const struct machine *machine;
    const struct policy *policy;
    bool threads; /* the units are hardware threads */
    GPtrArray *units;
    bool *taken;
    GArray *pools;
    uint32_t next; /* the pool whose turn it is */
    GArray *seats;
};

/* What a policy leaves to the defaults */

static bool names_hardware(enum policy_word word)
{
    return word >= POLICY_HWTHREAD;
}

static enum policy_word mapped_kind(const struct policy *policy)
{
    if (policy->ppr || names_hardware(policy->map_by))
        return policy->map_by;
    return !policy->map_by && names_hardware(policy->bind_to) ? policy->bind_to : POLICY_CORE;
}

/* POLICY_DEFAULT stands for the rank's own units. */
static enum policy_word bound_kind(const struct policy *policy)
{
    enum policy_word mapped = mapped_kind(policy);

    if (policy->bind_to || policy->pe || policy_needs_devices(policy))
        return policy->bind_to;
    return mapped > POLICY_CORE ? mapped : POLICY_DEFAULT;
}

/* Nobody asked for any CPUs in particular. */
static bool is_casual(const struct policy *policy)
{
    return !names_hardware(policy->map_by) && !policy->bind_to && !policy->pe;
}

static bool starts_with_threads(const struct policy *policy)
{
    if (policy->cpus)
        return policy->cpus == POLICY_HWTCPUS || mapped_kind(policy) == POLICY_HWTHREAD;
    return mapped_kind(policy) == POLICY_HWTHREAD ||
           (policy->pe && policy->bind_to == POLICY_HWTHREAD);
}

/* Whether ranks may share a core once each has been used: none was promised a whole one. */
static bool may_use_threads(const struct policy *policy)
{
    enum policy_word bound = bound_kind(policy);

    return !policy->cpus && !policy->pe && !starts_with_threads(policy) &&
           (is_casual(policy) || (bound && bound != POLICY_CORE));
}

static bool may_stay_unbound(const struct policy *policy)
{
    return policy->bind_to == POLICY_NONE || policy->if_supported || is_casual(policy) ||
           (policy->oversubscribe && !policy->bind_to && !policy->pe);
}

/* Pools */

static struct pool *pool_at(const struct plan *plan, uint32_t index)
{
    return &g_array_index(plan->pools, struct pool, index);
}

static void clear_pool(void *data)
{
    struct pool *pool = data;

    g_array_unref(pool->units);
    g_free(pool->device);
}

static void clear_seat(void *seat)
{
    hwloc_bitmap_free(((struct seat *)seat)->cpus);
}

static void plan_destroy(struct plan *plan)
{
    g_ptr_array_unref(plan->units);
    g_free(plan->taken);
    g_array_unref(plan->pools);
    g_array_unref(plan->seats);
    g_free(plan);
}

typedef struct plan Plan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_destroy)

static struct pool *add_pool(struct plan *plan, hwloc_const_bitmap_t cpus)
{
    struct pool pool = {.units = g_array_new(FALSE, FALSE, sizeof(uint32_t))};

    for (uint32_t unit = 0; unit < plan->units->len; unit++)
        if (hwloc_bitmap_intersects(plan->units->pdata[unit], cpus))
            g_array_append_val(pool.units, unit);
    g_array_append_val(plan->pools, pool);
    return pool_at(plan, plan->pools->len - 1);
}

/* Devices that are near the same cores start at even distances among them, so that their ranks
 * share as few caches as may be. */
static void add_device_pool(struct plan *plan, const GArray *devices, guint index)
{
    const struct device *device = &g_array_index(devices, struct device, index);
    struct pool *pool = add_pool(plan, device->near);
    guint before = 0;
    guint peers = 1;

    for (guint i = 0; i < devices->len; i++) {
        if (i != index &&
            hwloc_bitmap_isequal(g_array_index(devices, struct device, i).near, device->near)) {
            before += i < index;
            peers++;
        }
    }
    guint pe = MAX(plan->policy->pe, 1);

    for (guint skip = pool->units->len / pe * before / peers * pe; skip; skip--) {
        uint32_t unit = g_array_index(pool->units, uint32_t, 0);

        g_array_remove_index(pool->units, 0);
        g_array_append_val(pool->units, unit);
    }
    pool->device = g_strdup(device->name);
}

static int add_pools(struct plan *plan, struct error *err)
{
    const struct policy *policy = plan->policy;
    enum policy_word kind = mapped_kind(policy);

    if (policy_needs_devices(policy)) {
        g_autoptr(GArray) devices = machine_devices(plan->machine, kind, err);

        if (!devices)
            return -1;
        for (guint i = 0; i < devices->len; i++)
            add_device_pool(plan, devices, i);
    } else if (kind == POLICY_NODE || (kind <= POLICY_CORE && policy->pe > 1 && !policy->ppr)) {
        add_pool(plan, plan->machine->usable);
    } else {
        g_autoptr(GPtrArray) parts = machine_parts(plan->machine, kind, plan->machine->usable);

        for (guint i = 0; i < parts->len; i++)
            add_pool(plan, parts->pdata[i]);
    }
    if (!plan->pools->len)
        return errorf(err, "cannot map by %s: hwloc finds none", policy_name(kind));
    return 0;
}

static struct plan *plan_create(const struct machine *machine, const struct policy *policy,
                                bool threads, struct error *err)
{
    g_autoptr(Plan) plan = g_new(struct plan, 1);

    *plan = (struct plan){.machine = machine, .policy = policy, .threads = threads};
    plan->units = machine_parts(machine, threads ? POLICY_HWTHREAD : POLICY_CORE, machine->usable);
    plan->taken = g_new0(bool, plan->units->len);
    plan->pools = g_array_new(FALSE, FALSE, sizeof(struct pool));
    g_array_set_clear_func(plan->pools, clear_pool);
    plan->seats = g_array_new(FALSE, FALSE, sizeof(struct seat));
    g_array_set_clear_func(plan->seats, clear_seat);
    return add_pools(plan, err) < 0 ? nullptr : g_steal_pointer(&plan);
}

/* Seating */

static bool seat_in(struct plan *plan, uint32_t index)
{
    struct pool *pool = pool_at(plan, index);
    const uint32_t *units = (const uint32_t *)(void *)pool->units->data;
    uint32_t wanted = MAX(plan->policy->pe, 1);
    uint32_t end = 0;

    for (uint32_t vacant = 0; vacant < wanted; end++) {
        if (end == pool->units->len)
            return false;
        vacant += !plan->taken[units[end]];
    }
    struct seat seat = {hwloc_bitmap_alloc(), index, pool->ranks++};

    for (uint32_t i = 0; i < end; i++) {
        if (!plan->taken[units[i]])
            hwloc_bitmap_or(seat.cpus, seat.cpus, plan->units->pdata[units[i]]);
        plan->taken[units[i]] = true;
    }
    g_array_append_val(plan->seats, seat);
    plan->next = (!plan->policy->ppr || pool->ranks == plan->policy->ppr ? index + 1 : index) %
                 plan->pools->len;
    return true;
}

/* A full pool is passed over, unless ppr names its share or ranks find their device by number. */
static bool is_strict(const struct policy *policy)
{
    return policy->ppr || policy_needs_devices(policy);
}

static bool seat_next(struct plan *plan)
{
    uint32_t tries = is_strict(plan->policy) ? 1 : plan->pools->len;

    for (uint32_t i = 0; i < tries; i++)
        if (seat_in(plan, (plan->next + i) % plan->pools->len))
            return true;
    return false;
}

/* Starts another layer of ranks on the units that have run out. */
static void vacate(struct plan *plan)
{
    const GArray *units = pool_at(plan, plan->next)->units;

    if (!is_strict(plan->policy))
        memset(plan->taken, 0, plan->units->len * sizeof *plan->taken);
    for (guint i = 0; i < units->len; i++)
        plan->taken[g_array_index(units, uint32_t, i)] = false;
}

static bool seat_all(struct plan *plan, uint32_t count, bool overload)
{
    while (plan->seats->len < count) {
        if (seat_next(plan))
            continue;
        if (!overload)
            return false;
        vacate(plan);
        if (!seat_next(plan))
            return false;
    }
    return true;
}

static void explain_shortage(const struct plan *plan, uint32_t count, struct error *err)
{
    const struct policy *policy = plan->policy;
    const struct pool *pool = pool_at(plan, plan->next);
    const char *kind = policy_name(mapped_kind(policy));
    const char *unit = plan->threads ? "hardware thread" : "core";
    uint32_t pe = MAX(policy->pe, 1);
    bool smt = (int)plan->units->len < hwloc_bitmap_weight(plan->machine->usable);
    bool hopeless = is_strict(policy) ? pool->units->len < pe : !plan->seats->len;
    g_autofree char *cpus = machine_format_cpus(plan->machine->usable);
    g_autoptr(GString) text = g_string_new(nullptr);

    g_string_printf(text, "cannot give %u rank%s %u %s%s each: ", count, count == 1 ? "" : "s", pe,
                    unit, pe == 1 ? "" : "s");
    if (pool->device)
        g_string_append_printf(text, "%s has %u usable near it, and room for %u of its ranks",
                               pool->device, pool->units->len, pool->ranks);
    else if (policy->ppr)
        g_string_append_printf(text, "%s %u has %u usable, and room for %u of its %u ranks", kind,
                               plan->next, pool->units->len, pool->ranks, policy->ppr);
    else if ((uint64_t)count * pe > plan->units->len)
        g_string_append_printf(text, "%u are usable", plan->units->len);
    else
        g_string_append_printf(text,
                               "%u are usable, but a rank cannot span more than one %s, so %u fit",
                               plan->units->len, kind, plan->seats->len);
    errorf(err, "%s (CPUs %.100s); ask for fewer ranks or more CPUs%s%s%s", text->str, cpus,
           pe > 1 ? ", or lower pe" : "", smt ? ", or add :hwtcpus to map-by" : "",
           policy->overload || hopeless ? "" : ", or add :overload-allowed to bind-to");
}

static struct plan *seat_ranks(const struct machine *machine, const struct policy *policy,
                               uint32_t count, struct error *err)
{
    g_autoptr(Plan) plan = plan_create(machine, policy, starts_with_threads(policy), err);

    if (!plan)
        return nullptr;
    if (may_use_threads(policy) && !seat_all(plan, count, false)) {
        plan_destroy(plan);
        plan = plan_create(machine, policy, true, err);
    }
    if (!plan || seat_all(plan, count, policy->overload))
        return g_steal_pointer(&plan);
    explain_shortage(plan, count, err);
    return nullptr;
}

/* Order and binding */

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int by_pool(const void *a, const void *b)
{
    return compare(((const struct seat *)a)->pool, ((const struct seat *)b)->pool);
}

static int by_round(const void *a, const void *b)
{
    return compare(((const struct seat *)a)->nth, ((const struct seat *)b)->nth);
}

/* The sort is stable, and without it seats are in the order in which they were given out. */
static void order_seats(struct plan *plan)
{
    const struct policy *policy = plan->policy;

    if (policy->rank_by == POLICY_SPAN || (!policy->rank_by && policy->span))
        g_array_sort(plan->seats, by_round);
    else if (policy->rank_by == POLICY_FILL || (!policy->rank_by && !policy_needs_devices(policy)))
        g_array_sort(plan->seats, by_pool);
}

static int fit_to_kind(struct plan *plan, enum policy_word kind, struct error *err)
{
    g_autoptr(GPtrArray) parts = machine_parts(plan->machine, kind, plan->machine->usable);
    bool single = kind == POLICY_HWTHREAD && !plan->threads;

    if (!parts->len)
        return errorf(err, "cannot bind to %s: hwloc finds none", policy_name(kind));
    for (guint i = 0; i < plan->seats->len; i++) {
        hwloc_bitmap_t cpus = g_array_index(plan->seats, struct seat, i).cpus;

        if (single && plan->policy->pe <= 1)
            hwloc_bitmap_singlify(cpus);
        for (guint part = 0; part < parts->len; part++)
            if (hwloc_bitmap_intersects(cpus, parts->pdata[part]))
                hwloc_bitmap_or(cpus, cpus, parts->pdata[part]);
    }
    return 0;
}

static void clear_binding(void *data)
{
    struct binding *binding = data;

    g_free(binding->cpus);
    g_free(binding->device);
}

static int add_bindings(GArray *bindings, const struct machine *machine,
                        const struct policy *policy, uint32_t count, struct error *err)
{
    if (count > MAX_BOUND_RANKS)
        return errorf(err, "cannot bind %u ranks; the limit is %d a node", count, MAX_BOUND_RANKS);
    g_autoptr(Plan) plan = seat_ranks(machine, policy, count, err);

    if (!plan || (bound_kind(policy) && fit_to_kind(plan, bound_kind(policy), err) < 0))
        return -1;
    order_seats(plan);
    for (guint i = 0; i < plan->seats->len; i++) {
        const struct seat *seat = &g_array_index(plan->seats, struct seat, i);
        struct binding binding = {machine_format_cpus(seat->cpus),
                                  g_strdup(pool_at(plan, seat->pool)->device)};

        g_array_append_val(bindings, binding);
    }
    return 0;
}

static int check_ppr(const struct machine *machine, const struct policy *policy, uint32_t count,
                     struct error *err)
{
    struct bind_room room;

    if (bind_measure(machine, policy, &room, err) < 0)
        return -1;
    if (count > room.ranks)
        return errorf(err,
                      "there are %u ranks, but ppr:%u:%s places %u, on the %u usable; raise the "
                      "number in ppr, or ask for fewer ranks a node",
                      count, policy->ppr, policy_name(policy->map_by), room.ranks, room.objects);
    return 0;
}

GArray *bind_ranks(const struct machine *machine, const struct policy *policy, uint32_t count,
                   struct error *err)
{
    g_autoptr(GArray) bindings = g_array_new(FALSE, FALSE, sizeof(struct binding));

    g_array_set_clear_func(bindings, clear_binding);
    if (policy->ppr && check_ppr(machine, policy, count, err) < 0)
        return policy->if_supported ? g_steal_pointer(&bindings) : nullptr;
    if (policy->bind_to != POLICY_NONE && add_bindings(bindings, machine, policy, count, err) < 0 &&
        !may_stay_unbound(policy))
        return nullptr;
    return g_steal_pointer(&bindings);
}

static uint32_t count_seats(struct plan *plan)
{
    seat_all(plan, MAX_BOUND_RANKS, false);
    return plan->seats->len;
}

int bind_measure(const struct machine *machine, const struct policy *policy, struct bind_room *room,
                 struct error *err)
{
    g_autoptr(Plan) plan = plan_create(machine, policy, starts_with_threads(policy), err);

    *room = (struct bind_room){};
    if (!plan)
        return policy->if_supported && !policy->ppr ? 0 : -1;
    room->objects = plan->pools->len;
    if (policy->ppr) {
        room->most = room->ranks = policy->ppr * room->objects;
        return 0;
    }
    room->ranks = count_seats(plan);
    if (policy->overload || may_stay_unbound(policy))
        return 0;
    g_autoptr(Plan) finer =
        may_use_threads(policy) ? plan_create(machine, policy, true, nullptr) : nullptr;

    room->most = finer ? count_seats(finer) : room->ranks;
    if (room->most)
        return 0;
    explain_shortage(plan, 1, err);
    return -1;
}
