/* How two daemons prove to each other that they hold one key, without sending it.
 *
 *     caller -> greeting        callee -> greeting, proof        caller -> proof
 *
 * A proof is an HMAC over both greetings, the prover's role and the callee's identity. So it cannot
 * be replayed, reflected, or passed on to another daemon by one who poses as the callee. */
#ifndef WIREUP_GREETING_H
#define WIREUP_GREETING_H

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

struct greeting {
    uint64_t magic;
    char version[24];
    uint8_t nonce[16];
};

struct proof {
    uint8_t digest[32];
};

enum role {
    ROLE_CALLER,
    ROLE_CALLEE
};

void greeting_create(struct greeting *greeting);
bool greeting_is_wireup(const struct greeting *greeting);
int greeting_check_version(const struct greeting *greeting, struct error *err);

/* `greetings` is indexed by role. */
struct proof greeting_prove(const struct greeting greetings[2], enum role role, const char *key,
                            uint32_t callee);

/* Takes the same time wherever the bytes differ. */
bool secret_equal(const void *a, const void *b, size_t length);

/* Both return text to free with g_free(). */
char *secret_create(void);
char *secret_derive(const char *key, const char *salt);

#endif
