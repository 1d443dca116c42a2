/* The PMI-1 interface, with the ABI of Slurm's libpmi.so.0. Each call returns 0 on success. */
#ifndef WIREUP_DROPIN_LIBPMI_H
#define WIREUP_DROPIN_LIBPMI_H

#include "plugins/pmi/client.h"

/* The interface's PMI_keyval_t is two strings, as struct pmi_pair is. */

int PMI_Init(int *spawned);
int PMI_Initialized(int *initialized);
int PMI_Finalize(void);
int PMI_Abort(int code, const char *message);
int PMI_Barrier(void);

int PMI_Get_size(int *size);
int PMI_Get_rank(int *rank);
int PMI_Get_universe_size(int *size);
int PMI_Get_appnum(int *appnum);
int PMI_Get_id(char *id, int size);
int PMI_Get_kvs_domain_id(char *id, int size);
int PMI_Get_id_length_max(int *size);
int PMI_Get_clique_size(int *size);
int PMI_Get_clique_ranks(int *ranks, int capacity);

int PMI_KVS_Get_my_name(char *space, int size);
int PMI_KVS_Get_name_length_max(int *size);
int PMI_KVS_Get_key_length_max(int *size);
int PMI_KVS_Get_value_length_max(int *size);
int PMI_KVS_Create(char *space, int size);
int PMI_KVS_Destroy(const char *space);
int PMI_KVS_Put(const char *space, const char *key, const char *value);
int PMI_KVS_Commit(const char *space);
int PMI_KVS_Get(const char *space, const char *key, char *value, int size);
int PMI_KVS_Iter_first(const char *space, char *key, int key_size, char *value, int value_size);
int PMI_KVS_Iter_next(const char *space, char *key, int key_size, char *value, int value_size);

int PMI_Publish_name(const char *name, const char *port);
int PMI_Unpublish_name(const char *name);
int PMI_Lookup_name(const char *name, char *port);
int PMI_Spawn_multiple(int count, const char **commands, const char ***arguments,
                       const int *processes, const int *info_counts, const struct pmi_pair **infos,
                       int preput_count, const struct pmi_pair *preput, int *errors);

int PMI_Parse_option(int count, char **arguments, int *parsed, struct pmi_pair **pairs, int *size);
int PMI_Args_to_keyval(const int *argc, char *((*argv)[]), struct pmi_pair **pairs, int *size);
int PMI_Free_keyvals(struct pmi_pair *pairs, int size);
int PMI_Get_options(char *text, int *size);

#endif
