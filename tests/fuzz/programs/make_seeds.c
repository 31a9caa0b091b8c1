/* Writes the fuzzers' first inputs, made from golden cases.
 *
 * usage: make_seeds MODEL_FOLDER TFLITE_FOLDER READER_FOLDER CASE_PATH... */
#include "bench/common/console.h"
#include "bench/rtconform/cases.h"
#include "tests/fuzz/seeds.h"

static void write_seeds(seed_list seeds, const char *folder, prt_region *region)
{
    make_folder(folder);
    for (size_t i = 0; i < seeds.count; i++)
        write_file(format_text(region, "%s/seed-%zu", folder, i), seeds.items[i].bytes, seeds.items[i].size);
}

int main(int count, const char **arguments)
{
    prt_region region = new_region();

    console_open("make_seeds");
    if (count < 5)
        stop("usage: make_seeds MODEL_FOLDER TFLITE_FOLDER READER_FOLDER CASE_PATH...");

    const case_list cases = find_cases((text_list){arguments + 4, (size_t)count - 4}, &region);
    write_seeds(model_seeds(cases, &region), arguments[1], &region);
    write_seeds(tflite_seeds(cases, &region), arguments[2], &region);
    write_seeds(reader_seeds(cases, &region), arguments[3], &region);
    prt_region_release(&region);
    return console_close(EXIT_FINE);
}
