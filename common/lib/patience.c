#include "common/lib/patience.h"

enum {
    FIRST_PAUSE_US = 200,
    LONGEST_PAUSE_US = 50000,
};

struct patience patience_start(int timeout)
{
    return (struct patience){
        timeout < 0 ? G_MAXINT64 : g_get_monotonic_time() + timeout * G_TIME_SPAN_MILLISECOND,
        FIRST_PAUSE_US};
}

bool patience_wait(struct patience *patience)
{
    gint64 left = patience->deadline - g_get_monotonic_time();

    if (left <= 0)
        return false;
    g_usleep(MIN(patience->pause, (gulong)left));
    patience->pause = MIN(2 * patience->pause, LONGEST_PAUSE_US);
    return true;
}
