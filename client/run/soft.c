#include "client/run/run.h"

int soft_choose(const char *list, uint32_t most, uint32_t *count, struct error *err)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);

    *count = 0;
    for (char **item = items; *item; item++) {
        g_auto(GStrv) fields = g_strsplit(*item, ":", 3);
        gint64 numbers[] = {0, 0, 1};
        guint given = 0;

        while (fields[given] && g_ascii_string_to_signed(fields[given], 10, -G_MAXINT32, G_MAXINT32,
                                                         &numbers[given], nullptr))
            given++;
        gint64 first = numbers[0], last = given > 1 ? numbers[1] : first, step = numbers[2];

        if (!given || fields[given] || !step || (last - first) * step < 0)
            return errorf(err, "--soft: '%.80s' is not N, FIRST:LAST or FIRST:LAST:STEP", *item);
        last -= (last - first) % step;
        gint64 low = MIN(first, last), high = MIN(MAX(first, last), most);

        if (high >= low)
            *count = MAX(*count, high - (high - low) % step);
    }
    return 0;
}

/* Programs with --soft take, in order, from the slots that the others leave. */
int soft_settle(const struct wishes *wishes, room_fn *measure, void *arg, struct error *err)
{
    uint32_t left = 0, room = 0;
    bool any = false;

    for (guint i = 0; i < wishes->softs->len; i++)
        any |= wishes->softs->pdata[i] != nullptr;
    if (any && measure(arg, nullptr, &left, err) < 0)
        return -1;
    for (guint i = 0; i < wishes->programs->len; i++)
        if (!wishes->softs->pdata[i])
            left -= MIN(left, programs_at(wishes->programs, i)->count);
    for (guint i = 0; i < wishes->programs->len; i++) {
        struct program *program = programs_at(wishes->programs, i);
        const char *soft = wishes->softs->pdata[i];

        if (!soft)
            continue;
        if (program->hosts && measure(arg, program->hosts, &room, err) < 0)
            return -1;

        uint32_t most = program->hosts ? MIN(left, room) : left;

        most = program->count ? MIN(most, program->count) : most;
        if (soft_choose(soft, most, &program->count, err) < 0 || !program->count)
            return errorf(err, "--soft '%.80s' has no number of ranks from 1 to %u", soft, most);
        left -= program->count;
    }
    return 0;
}
