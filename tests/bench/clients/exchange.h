/* What each interface gives to the workload in exchange.c. */
#ifndef WIREUP_BENCH_EXCHANGE_H
#define WIREUP_BENCH_EXCHANGE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int rank, size;

void require(bool holds, const char *what);
bool mode_is(const char *name);

void start(void);
void put(const char *key, const char *value);
void fence(void);
void get(int owner, const char *key, char *value, int capacity);
void finish(void);

/* For mode=abort. NULL in a client that cannot. */
[[gnu::weak]]
void give_up(void);

#endif
