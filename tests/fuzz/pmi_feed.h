/* What the PMI-1 and PMI-2 targets share: a job of three ranks on two nodes. */
#ifndef WIREUP_FUZZ_PMI_FEED_H
#define WIREUP_FUZZ_PMI_FEED_H

#include "tests/unit/pmi_host.h"

#include <stdlib.h>

enum {
    FUZZ_RANKS = 3
};

/* Whatever the server is sent, it must write only whole, well-formed messages. */
static inline void check_replies(GString *output)
{
    struct wire_message message;

    for (ssize_t used, at = 0; (size_t)at < output->len; at += used) {
        used = wire_parse(output->str + at, output->len - at, WIRE_REPLY, &message, nullptr);
        if (used <= 0 || !wire_get(&message, "rc"))
            abort();
    }
}

/* Every rank inits and then sends the bytes, so that collectives complete. The last rank's come in
 * two pieces, and it fails afterwards. */
static inline void feed_job(const char *init, const char *bytes, size_t length)
{
    struct fake_job *job =
        fake_job_create(2, (struct step){.name = "j", .size = FUZZ_RANKS, .survive = true});

    for (uint32_t rank = 0; rank < FUZZ_RANKS; rank++) {
        size_t cut = rank == FUZZ_RANKS - 1 ? length / 2 : 0;

        if (fake_feed(job, rank, init, strlen(init), nullptr) &&
            fake_feed(job, rank, bytes, cut, nullptr))
            fake_feed(job, rank, bytes + cut, length - cut, nullptr);
    }
    pmi_protocol.failed(fake_engine(job, 0), FUZZ_RANKS - 1);
    for (uint32_t rank = 0; rank < FUZZ_RANKS; rank++)
        check_replies(job->output[rank]);
    fake_job_destroy(job);
}

#endif
