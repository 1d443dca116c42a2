#include "common/lib/db.h"

#include "common/lib/status.h"

int db_no_server(const struct db *db, const char *action)
{
    const struct discovery *d = db->discovery;

    return FAIL(WIREUP_ERR_NO_SERVER,
                "cannot %s: this is rank %d of %d, but %s; start it with srun --mpi=wireup or "
                "wireup run",
                action, d->me.rank, d->me.size,
                d->plugin->leave ? "the hash backend reaches no server" : d->no_server.text);
}
