/* A slot is in use if a running step of the job has a rank there, or a spawn has reserved it. */
#include "server/broker/broker.h"

#include "mapping/hostfile.h"
#include "mapping/slots.h"
#include "server/spawned.h"

#include <string.h>

struct reservation {
    uint64_t id;
    struct guest *holder;
    struct map *map;
};

/* Returns whether children use any, and so may soon free them. */
static bool claim_used(const struct guest *asker, struct allocation *allocation)
{
    bool children = false;
    GHashTableIter guests;
    void *value;

    g_hash_table_iter_init(&guests, asker->broker->guests);
    while (g_hash_table_iter_next(&guests, nullptr, &value)) {
        const struct guest *guest = value;

        if (strcmp(guest->session, asker->session) == 0 && !guest->reservation && !guest->ended)
            allocation_claim(allocation, guest->map);
    }
    for (const GList *at = asker->broker->reservations.head; at; at = at->next) {
        const struct reservation *reservation = at->data;

        if (strcmp(reservation->holder->session, asker->session) == 0) {
            allocation_claim(allocation, reservation->map);
            children = true;
        }
    }
    return children;
}

static void clear_program(void *element)
{
    struct program *program = element;

    allocation_destroy((struct allocation *)program->hosts);
}

static GArray *read_programs(GVariant *apps, const struct allocation *allocation, struct error *err)
{
    g_autoptr(GArray) programs = g_array_new(FALSE, FALSE, sizeof(struct program));
    const char *hosts, *hostfile;
    struct program program = {};
    GVariantIter each;

    g_array_set_clear_func(programs, clear_program);
    g_variant_iter_init(&each, apps);
    while (g_variant_iter_next(&each, "(@aay@aayu@ay^&ay^&ay@ay@ay)", nullptr, nullptr,
                               &program.count, nullptr, &hosts, &hostfile, nullptr, nullptr)) {
        program.hosts = *hosts      ? hostfile_parse_list(hosts, err)
                        : *hostfile ? hostfile_read(hostfile, err)
                                    : nullptr;
        if ((*hosts || *hostfile) && !program.hosts)
            return nullptr;
        g_array_append_val(programs, program);
        for (uint32_t i = 0; program.hosts && i < allocation_size(program.hosts); i++)
            if (!allocation_find(allocation, allocation_host(program.hosts, i)->name, err))
                return nullptr;
        if (!program.count) {
            errorf(err, "it asks for no processes");
            return nullptr;
        }
    }
    if (programs->len)
        return g_steal_pointer(&programs);
    errorf(err, "it names no program");
    return nullptr;
}

static struct map *place(const struct guest *guest, GVariant *args, bool *again, struct error *err)
{
    g_autoptr(GVariant) slots = nullptr, apps = nullptr;
    gboolean oversubscribe;

    g_variant_get(args, "(@a(ayu)@a" SPAWN_APP "b)", &slots, &apps, &oversubscribe);
    g_autoptr(Allocation) allocation = spawned_unpack_slots(slots, err);
    g_autoptr(GArray) programs = allocation ? read_programs(apps, allocation, err) : nullptr;
    if (!programs)
        return nullptr;
    bool children = claim_used(guest, allocation);
    struct map *map =
        slots_place(allocation, (struct program *)(void *)programs->data, programs->len,
                    (struct dealing){.oversubscribe = oversubscribe}, err);
    *again = !map && children;
    return map;
}

void slots_reserve(struct guest *guest, struct request *request)
{
    struct error err = {""};
    bool again = false;
    struct map *map = place(guest, request_args(request), &again, &err);

    if (!map) {
        request_reply(request, STATUS_FAILED,
                      g_variant_new("(tvb^ay)", (uint64_t)0, g_variant_new("()"), again, err.text),
                      nullptr);
        return;
    }
    struct reservation *reservation = g_new(struct reservation, 1);
    *reservation = (struct reservation){++guest->broker->last_reservation, guest, map};
    g_queue_push_tail(&guest->broker->reservations, reservation);
    request_reply(request, STATUS_OK,
                  g_variant_new("(tvb^ay)", reservation->id, map_pack(map), FALSE, ""), nullptr);
}

void slots_release(struct guest *guest, uint64_t id)
{
    GQueue *reservations = &guest->broker->reservations;

    for (GList *at = reservations->head, *next; at; at = next) {
        struct reservation *reservation = at->data;

        next = at->next;
        if (reservation->holder == guest && (!id || reservation->id == id)) {
            map_destroy(reservation->map);
            g_free(reservation);
            g_queue_delete_link(reservations, at);
        }
    }
}

struct guest *slots_holder(const struct broker *broker, uint64_t id)
{
    for (const GList *at = broker->reservations.head; at; at = at->next) {
        const struct reservation *reservation = at->data;

        if (reservation->id == id)
            return reservation->holder;
    }
    return nullptr;
}
