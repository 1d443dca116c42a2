/* wireup_add_log(): rows of statistics, as JSON lines. */
#include "client/lib/db.h"
#include "client/lib/handle.h"
#include "common/json.h"
#include "common/lib/status.h"
#include "common/lib/value.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* One write, so that the lines of many ranks do not mix. */
static int write_line(int fd, const char *where, const GString *line)
{
    ssize_t written = fd < 0 ? -1 : TEMP_FAILURE_RETRY(write(fd, line->str, line->len));

    if (written == (ssize_t)line->len)
        return WIREUP_OK;
    return FAIL(WIREUP_ERR_FAILED, "cannot write the log to %s: %s", where,
                g_strerror(written < 0 ? errno : ENOSPC));
}

static int deliver(const struct db *db, const GString *line)
{
    const char *path = g_getenv("WIREUP_LOG");

    if (path && *path) {
        int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
        int status = write_line(fd, path, line);

        if (fd >= 0)
            close(fd);
        return status;
    }
    if (db->plugin->log && db->plugin->log(line->str))
        return WIREUP_OK;
    return write_line(STDERR_FILENO, "stderr", line);
}

int wireup_add_log(wireup_t *w, const char *table, const wireup_pair_t *values, size_t count)
{
    if (!w || !w->db)
        return MISSING("the handle");
    if (!table || (!values && count > 0))
        return MISSING(table ? "the list of values" : "the table's name");
    for (size_t i = 0; i < count; i++) {
        wireup_value_t value = values[i].value;

        if (value_check(values[i].key, &value))
            return WIREUP_ERR_INVALID;
    }
    g_autoptr(GString) line = g_string_new("{\"table\":");
    gint64 now = g_get_real_time();

    json_append_string(line, table);
    g_string_append_printf(line,
                           ",\"time\":%" G_GINT64_FORMAT ".%06d,\"job\":", now / G_USEC_PER_SEC,
                           (int)(now % G_USEC_PER_SEC));
    json_append_string(line, wireup_job(w));
    g_string_append(line, ",\"values\":");
    value_format_json(values, count, line);
    g_string_append(line, "}\n");
    return deliver(w->db, line);
}
