/* Reads a golden case's data.json. */
#include "bench/tensors/case_tolerance.h"

#include "bench/common/files.h"
#include "bench/common/json_reader.h"

#include <string.h>

/* `value` may be NULL. */
static prt_status refuse_decimal_comma(const char *value, const char *key, prt_error *error)
{
    static const char digits[] = "0123456789";

    if (!value)
        return PRT_OK;
    if (*value == '"')
        value++;

    const char *comma = value + strspn(value, digits);
    if (comma == value || *comma != ',' || strspn(comma + 1, digits) == 0)
        return PRT_OK;

    const int fraction = (int)strspn(comma + 1, "0123456789eE+-"), whole = (int)(comma - value);
    return prt_fail(error, PRT_FILE_ERROR,
                    "data.json: \"%s\" is %.*s, with a decimal comma; write it with a point, as %.*s.%.*s", key,
                    whole + 1 + fraction, value, whole, value, fraction, comma + 1);
}

static prt_status read_case_settings(const char *path, prt_region *region, tolerance *allowed, prt_error *error)
{
    static const char *const keys[] = {"rtol", "atol", "atol_of_largest", "atol_of_neighbours", "integer_steps"};
    double *const values[] = {&allowed->rtol, &allowed->atol, &allowed->of_largest, &allowed->of_local,
                              &allowed->steps};
    char *text = NULL;

    PRT_TRY(read_text_file(path, region, &text, error));
    for (size_t i = 0; i < PRT_COUNT(keys); i++)
        PRT_TRY(refuse_decimal_comma(json_find_value(text, keys[i]), keys[i], error));
    if (!json_is_object(text))
        return prt_fail(error, PRT_FILE_ERROR, "data.json must be one JSON object, such as {\"rtol\": 0.001}");
    for (size_t i = 0; i < PRT_COUNT(keys); i++)
        if (!json_read_number(text, keys[i], values[i]) || !(*values[i] >= 0))
            return prt_fail(error, PRT_FILE_ERROR, "data.json: \"%s\" must be a number of 0 or more, without quotes",
                            keys[i]);
    return PRT_OK;
}

prt_status read_case_tolerance(const char *folder, prt_region *region, tolerance *allowed, prt_error *error)
{
    const char *path = join_path(region, folder, "data.json");

    if (path_exists(path))
        PRT_TRY(read_case_settings(path, region, allowed, error));
    if (allowed->of_largest > 0) /* the file's atol is then only for runners that do not know atol_of_largest */
        allowed->atol = 0;
    return PRT_OK;
}

prt_status read_case_carries_variables(const char *folder, prt_region *region, bool *carries, prt_error *error)
{
    const char *path = join_path(region, folder, "data.json");
    char *text = NULL;

    *carries = false;
    if (!path_exists(path))
        return PRT_OK;
    PRT_TRY(read_text_file(path, region, &text, error));

    const char *value = json_find_value(text, "carries_variables");
    *carries = value && strncmp(value, "true", strlen("true")) == 0;
    return PRT_OK;
}
