/* A group construct carries its members' endpoints and whatever they have attached to the group, in
 * a form that differs between libpmix's major versions. */
#include "plugins/pmix/host/host.h"

#include <string.h>

#if PMIX_VERSION_MAJOR < 6

/* One opaque run of (number, bytes), whose first is the endpoints. Those name a rank by its offset
 * among the jobs on one server, so across jobs they would be stored under the wrong ranks. */
GBytes *group_contribution(const pmix_info_t *info, size_t count, bool across_jobs)
{
    const pmix_value_t *value = info_find(info, count, PMIX_GROUP_ENDPT_DATA);
    pmix_byte_object_t endpoints;
    uint32_t number;

    if (!value || value->type != PMIX_BYTE_OBJECT)
        return nullptr;
    pmix_data_buffer_t buffer = buffer_over(value->data.bo.bytes, value->data.bo.size);
    if (across_jobs && buffer_take(&buffer, &number, 1, PMIX_UINT32) &&
        buffer_take(&buffer, &endpoints, 1, PMIX_BYTE_OBJECT))
        free(endpoints.bytes);
    return g_bytes_new(buffer.unpack_ptr, buffer.pack_ptr - buffer.unpack_ptr);
}

void group_add_result(void *list, GBytes *contributions)
{
    pmix_byte_object_t all;

    all.bytes = (char *)g_bytes_get_data(contributions, &all.size);
    if (all.size)
        PMIx_Info_list_add(list, PMIX_GROUP_ENDPT_DATA, &all, PMIX_BYTE_OBJECT);
}

#else

/* An array for each member. The endpoints are left to direct modex. */
GBytes *group_contribution(const pmix_info_t *info, size_t count, bool)
{
    pmix_data_buffer_t buffer = {};

    for (size_t i = 0; i < count; i++)
        if (strcmp(info[i].key, PMIX_GROUP_INFO) == 0 ||
            strcmp(info[i].key, PMIX_GROUP_INFO_ARRAY) == 0)
            PMIx_Data_pack(nullptr, &buffer, (void *)&info[i], 1, PMIX_INFO);
    return buffer_finish(&buffer);
}

void group_add_result(void *list, GBytes *contributions)
{
    pmix_data_buffer_t buffer =
        buffer_over(g_bytes_get_data(contributions, nullptr), g_bytes_get_size(contributions));

    for (pmix_info_t info; buffer_take(&buffer, &info, 1, PMIX_INFO); PMIx_Info_destruct(&info))
        PMIx_Info_list_xfer(list, &info);
}

#endif
