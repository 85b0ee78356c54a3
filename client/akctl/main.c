/* akctl: akd's operations on files, and its daemon's controls. A command is a row of one table. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "commands/commands.h"
#include "commands/statistics.h"
#include "report.h"

/* Among a command's options, this says that --column and --field may be repeated. */
#define SEVERAL_COLUMNS "... "
#define SEVERAL_KEYS \
    "-c and -f may be repeated, the foremost first, and may end in :asc, :desc or :text.\n"
#define COMMON_OPTIONS "json socket help "
#define FILE_OPTIONS "dtype format " TEXT_OPTIONS
#define INPUT_OPTIONS "column field " FILE_OPTIONS
#define RUN_OPTIONS "output output-format device threads timeout profile " COMMON_OPTIONS
#define JOB_OPTIONS "axis " RUN_OPTIONS INPUT_OPTIONS
#define MATRIX_OPTIONS "width " RUN_OPTIONS FILE_OPTIONS
#define REDUCTION_OPTIONS "skip-nan initial wrap result-type " JOB_OPTIONS

static const struct subcommand {
    const char *name;
    void (*run)(struct akctl_session *session);
    const char *summary, *usage;
    int most_operands;
    const char *options, *details, *examples;
} commands[] = {
    {"sort", run_sort, "sort numbers, dates, words, or the rows of a table",
     "[FILE] [-o OUT] [--descending]", 1,
     "descending nan-first memory " SEVERAL_COLUMNS JOB_OPTIONS,
     "Text comes out as it went in: the title, the header, then whole rows, with ties in\n"
     "their input order. NaN and missing values go last. OUT may be FILE itself.\n" SEVERAL_KEYS
     "The input may be larger than memory.\n",
     "  seq 10 | akctl sort --descending\n"
     "  akctl sort scores.npy --axis -1 -o sorted.npy\n"
     "  akctl sort flights.csv -c carrier -c dep_delay:desc -o by_delay.csv\n"},
    {"argsort", run_argsort, "give the indices that would sort the input",
     "[FILE] [-o OUT] [--descending]", 1,
     "descending nan-first index-type " SEVERAL_COLUMNS JOB_OPTIONS,
     "Indices count from 0, and ties keep their input order. In text they count data "
     "rows.\n" SEVERAL_KEYS,
     "  printf '30\\n10\\n20\\n' | akctl argsort\n"
     "  akctl argsort scores.npy --descending -o order.npy\n"},
    {"topk", run_topk, "give the K largest or smallest, best first",
     "[FILE] -k K [--smallest] [-o VALUES] [--indices OUT]", 1,
     "count indices smallest reverse unsorted nan-first by " SEVERAL_COLUMNS JOB_OPTIONS,
     "Text comes out as the title, the header and whole rows. Ties go to the "
     "earliest.\n" SEVERAL_KEYS "The input may be larger than memory.\n",
     "  akctl topk flights.csv --column dep_delay -k 10\n"
     "  akctl topk flights.csv --column dep_delay -k 3 --by carrier\n"
     "  akctl topk logits.npy --axis -1 -k 5 -o best.npy --indices tokens.npy\n"
     "  du -s * | akctl topk --field 1 -k 3\n"},
    {"reduce", run_reduce, "give the sum, mean, max or another reduction",
     "REDUCTION [FILE] [-o OUT] [--skip-nan] [--by COLUMN]...", 2, "ddof by " REDUCTION_OPTIONS,
     "REDUCTION is one of\n  " REDUCE_NAMES "\n"
     "A NaN or a missing value makes the result NaN, unless --skip-nan is given. Integer sums\n"
     "are exact, or fail. But for the last three and --by, the input may be larger than memory.\n",
     "  seq 100 | akctl reduce sum\n"
     "  akctl reduce mean flights.csv --column dep_delay --skip-nan\n"
     "  akctl reduce median flights.csv --column dep_delay --skip-nan --by carrier\n"
     "  akctl reduce max samples.bin --dtype f32\n"
     "  akctl reduce argmax logits.npy --axis 1 -o labels.npy\n"},
    {"scan", run_scan, "give the running sum, product, min or max",
     "REDUCTION [FILE] [-o OUT] [--exclusive]", 2, "exclusive by " REDUCTION_OPTIONS,
     "REDUCTION is one of\n  " SCAN_NAMES "\n"
     "From a NaN or a missing value on, the results are NaN, unless --skip-nan is given.\n"
     "Integer sums are exact, or fail.\n",
     "  seq 5 | akctl scan sum\n"
     "  akctl scan max prices.csv --column close --skip-nan\n"
     "  akctl scan sum lengths.npy --exclusive -o offsets.npy\n"},
    {"search", run_search, "find where each query would go in sorted values",
     "SORTED [QUERIES] [-o OUT] [--right]", 2, "right index-type " RUN_OPTIONS INPUT_OPTIONS,
     "Gives how many of SORTED are below each query. SORTED must ascend, with any NaN last.\n"
     "FILE:COLUMN is one column of a table, and @NAME a named array.\n",
     "  seq 0 10 100 > edges.txt; echo 42 | akctl search edges.txt\n"
     "  akctl search edges.txt flights.csv:dep_delay --right -o bins.npy\n"},
    {"runs", run_runs, "count the runs of equal values, as uniq -c does",
     "[FILE] [-o KEYS] [--counts OUT]", 1, "counts " RUN_OPTIONS INPUT_OPTIONS,
     "Each line of text has a run's length, then its value. A .npy or raw file has the values\n"
     "alone. akctl unique counts each distinct value once.\n",
     "  akctl sort rolls.txt | akctl runs\n"
     "  akctl runs sorted.npy -o keys.npy --counts counts.npy\n"},
    {"unique", run_unique, "give each distinct value, and perhaps its count",
     "[FILE] [--with-counts] [-o OUT]", 1,
     "with-counts counts " SEVERAL_COLUMNS RUN_OPTIONS INPUT_OPTIONS,
     "They ascend, with a missing value last. With several columns, it gives each combination.\n"
     "Of a table, only the distinct values need fit in memory.\n",
     "  akctl unique flights.csv --column carrier --with-counts\n"
     "  akctl unique labels.npy -o classes.npy --counts sizes.npy\n"},
    {"quantile", run_quantile, "give exact quantiles, such as the 99th percentile",
     "[FILE] -q Q,... [--by COLUMN]... [-o OUT]", 1, "quantiles method skip-nan by " JOB_OPTIONS,
     "METHOD is one of\n  " QUANTILE_METHODS "\n"
     "A NaN or a missing value makes the result NaN, unless --skip-nan is given.\n",
     "  seq 101 | akctl quantile -q 0.5,0.99\n"
     "  akctl quantile flights.csv --column dep_delay -q 0.9 --skip-nan --by carrier\n"},
    {"rank", run_rank, "give each element's place in the order, from 1",
     "[FILE] [--method METHOD] [--by COLUMN]... [-o OUT]", 1,
     "method descending skip-nan by " JOB_OPTIONS,
     "METHOD is one of\n  " RANK_METHODS "\n"
     "It says what ties get, as in SciPy's rankdata. A NaN or a missing value makes every rank\n"
     "NaN, unless --skip-nan is given.\n",
     "  printf '30\\n10\\n30\\n' | akctl rank --method dense\n"},
    {"histogram", run_histogram, "count the elements in each bin",
     "[FILE] [--bins N|EDGE,...] [--range LOW,HIGH] [-o OUT]", 1,
     "bins range " RUN_OPTIONS INPUT_OPTIONS,
     "Each line of text has a bin's low and high edge, and its count. Only the last bin holds its\n"
     "high edge. A .npy or raw file has the counts alone.\n",
     "  seq 100 | akctl histogram --bins 4\n"
     "  akctl histogram flights.csv --column dep_delay --bins=-60,0,15,60,inf\n"},
    {"isin", run_isin, "say whether each element is among some values", "FILE [VALUES] [-o OUT]", 2,
     RUN_OPTIONS INPUT_OPTIONS,
     "Gives true or false for each element of FILE. A NaN or a missing value equals nothing.\n"
     "FILE:COLUMN is one column of a table, and @NAME a named array.\n",
     "  seq 3 | akctl isin rolls.txt\n"},
    {"map", run_map, "compute an expression for each element",
     "EXPRESSION [FILE] [NAME=FILE | NAME=NUMBER]... [--reduce REDUCTION]", INT_MAX,
     "reduce " REDUCTION_OPTIONS,
     "EXPRESSION is as in Python, with NumPy's types and functions; i is the index. Its other\n"
     "names are FILE's columns, or x for an array or a lone column. FILE:COLUMN is one column\n"
     "of a table, and @NAME a named array. Put -- before an expression that starts with -.\n"
     "REDUCTION is one of\n  " REDUCTION_NAMES "\n",
     "  seq 5 | akctl map 'x**2'\n"
     "  akctl map 'distance / air_time * 60' flights.csv --reduce max --skip-nan\n"
     "  akctl map 'where(x > 0, a * x, y)' x=in.npy y=other.npy a=0.5 -o out.npy\n"},
    {"matmul", run_matmul, "multiply two matrices", "A [B] [-o OUT]", 2,
     "result-type " MATRIX_OPTIONS,
     "As NumPy's A @ B, for vectors and stacks of matrices too. Integers are multiplied as f64.\n"
     "Text has a row on each line, and @NAME is a named array.\n",
     "  akctl matmul inputs.npy weights.npy -o outputs.npy\n"
     "  printf '1 2\\n3 4\\n' > a.txt; akctl matmul a.txt a.txt\n"},
    {"nearest", run_nearest, "find each query's K nearest vectors, exactly",
     "BASE [QUERIES] -k K [--metric M] [-o SCORES] [--indices OUT]", 2,
     "count metric indices mask " MATRIX_OPTIONS,
     "Each row is a vector, and @NAME is a named array. Each line of text has a query's index,\n"
     "a neighbour's and their score, best first. A .npy or raw file has the scores alone.\n",
     "  akctl nearest base.npy queries.npy -k 10 -o scores.npy --indices found.npy\n"
     "  akctl put points points.npy; echo 0.5 1 2 | akctl nearest @points -k 3 --metric l2\n"},
    {"sample", run_sample, "draw an index from each row of logits",
     "[FILE] [--top-p P] [--seed N] [-o OUT]", 1,
     "temperature top-k top-p min-p seed " MATRIX_OPTIONS,
     "The options apply in the order below. With no --seed, each run draws afresh.\n",
     "  echo 0.5 2 1 | akctl sample --temperature 0.7\n"
     "  akctl sample logits.npy --top-p 0.9 --seed 1 -o tokens.npy\n"},
    {"put", run_put, "keep an array in akd, under a name", "NAME [FILE] [--device D] [--if-absent]",
     2, "device if-absent socket help " INPUT_OPTIONS,
     "The array is read-only, and the user's other processes map it with no copy. It replaces\n"
     "one of the same name. With --device, that GPU keeps a copy.\n",
     "  akctl put embeddings wte.npy --device cuda\n  akctl put delays flights.csv --column "
     "dep_delay\n"},
    {"get", run_get, "write out a named array", "NAME [-o OUT]", 1,
     "output output-format " COMMON_OPTIONS,
     "Prints the elements one a line, unless an option names another format.\n",
     "  akctl get embeddings -o copy.npy\n  akctl get delays --output-format npy | akctl topk -k "
     "5\n"},
    {"drop", run_drop, "forget named arrays", "NAME...", INT_MAX, "socket help ",
     "Processes that have mapped an array keep it.\n", "  akctl drop embeddings delays\n"},
    {"list", run_list, "list your named arrays", "[--json]", 0, COMMON_OPTIONS,
     "Prints nothing if there are none.\n", "  akctl list\n"},
    {"devices", run_devices, "list the devices, and why any cannot be used", "[--json]", 0,
     COMMON_OPTIONS, "Starts akd if it is not running.\n", "  akctl devices\n"},
    {"status", run_status, "show what akd is doing", "[--json]", 0, COMMON_OPTIONS,
     "Fails if akd is not running, and does not start it.\n",
     "  akctl status\n  akctl status --json --socket /tmp/akd.sock\n"},
    {"top", run_top, "watch the devices, clients and jobs", "[--interval SECONDS]", 0,
     "interval socket help ",
     "Redraws until Ctrl-C, or prints once if the output is not a terminal. BUSY is device time\n"
     "over the time since the last frame, or at first since akd started.\n",
     "  akctl top\n  akctl top | grep cpu\n"},
    {"metrics", run_metrics, "print akd's figures for Prometheus", "", 0, "socket help ",
     "The text format, as node_exporter's textfile collector reads it.\n",
     "  akctl metrics > akd.tmp && mv akd.tmp akd.prom\n"},
    {"trace", run_trace, "write the latest jobs as a trace for Perfetto", "[-o OUT]", 0,
     "output socket help ",
     "Chrome's trace JSON, with each job's time queued, copying and running.\n",
     "  akctl trace -o jobs.json\n"},
    {"cancel", run_cancel, "cancel jobs", "JOB...", INT_MAX, "socket help ",
     "JOB is a number from akctl top or akctl status --json.\n", "  akctl cancel 17 18\n"},
    {"tune", run_tune, "find and keep a GPU's fastest tile sizes", "--device D", 0,
     "device socket help ", "Takes minutes. Only akd's owner or root may.\n",
     "  akctl tune --device cuda:0\n"},
    {"stop", run_stop, "stop akd", "", 0, "socket help ",
     "Returns once akd has gone. Fails if it was not running.\n", "  akctl stop\n"},
    {"bench", run_bench, "time sort, argsort, top-k and sum on a device", "[--device D]", 0,
     "device threads max-length " COMMON_OPTIONS,
     "Gives the median of seven runs on random f32 in shared memory, at several lengths up to "
     "2^24.\n",
     "  akctl bench --device cuda\n  akctl bench --max-length 100000000 --json\n"},
    {"selftest", run_selftest, "check a device against the reference, bit for bit", "[--device D]",
     0, "device threads seed cases max-length only verbose " COMMON_OPTIONS,
     "Stops at the first wrong result, and prints the command that repeats it.\n",
     "  akctl selftest --device cuda\n  akctl selftest --device cpu --cases 100 --only topk\n"},
};

static void explain_all(void) {
    puts("usage: akctl COMMAND [OPTION...]\n\n"
         "Sort, top-k and reduce on this machine's GPUs and CPU threads.\n\nCommands:");
    for (size_t at = 0; at < COUNT_OF(commands); at++)
        printf("  %-10s%s\n", commands[at].name, commands[at].summary);
    puts("\nThe input is a .npy file, raw binary (--dtype), values one a line, or columns of a\n"
         "CSV or TSV file (--column, --field), perhaps in gzip. Without a FILE it is standard "
         "input.\n"
         "akd, the daemon, starts by itself when a job needs it.\n\n"
         "Examples:\n"
         "  seq 10 | akctl sort --descending\n"
         "  akctl topk flights.csv --column dep_delay -k 10\n"
         "  akctl reduce sum weights.npy --axis 0 -o totals.npy --device cpu\n\n"
         "akctl COMMAND --help gives a command's options, and akctl --version the version.\n"
         "Exit status: 0 done, 1 failed, 2 wrong usage.");
}

static void explain(const struct subcommand *command) {
    printf("akctl %s: %s\n\nusage: akctl %s %s\n\n%s\nOptions:\n", command->name, command->summary,
           command->name, command->usage, command->details);
    options_explain(command->options);
    printf("\nExamples:\n%s", command->examples);
}

static const struct subcommand *find_command(const char *name) {
    for (size_t at = 0; at < COUNT_OF(commands); at++)
        if (strcmp(name, commands[at].name) == 0)
            return &commands[at];
    if (reduction_named(name) >= 0 || is_statistic(name))
        die_of_usage("%s is a reduction: use akctl reduce %s", name, name);
    die_of_usage("unknown command %s: see akctl --help", QUOTED(name, strlen(name)));
}

static void run(const struct subcommand *command, struct akctl_session *session) {
    const struct options *options = &session->options;
    const char *stray = options_first_outside(options, command->options);
    if (stray)
        die_of_usage("%s takes no --%s: see akctl %s --help", command->name, stray, command->name);
    if (options->columns.count > 1 && !strstr(command->options, SEVERAL_COLUMNS))
        die_of_usage("%s takes one column, but --column or --field is given twice", command->name);
    for (int at = 0; options->operands[at]; at++)
        if (at == command->most_operands)
            die_of_usage("%s is one argument too many\nusage: akctl %s %s", options->operands[at],
                         command->name, command->usage);
    session_open(session);
    command->run(session);
    session_close(session);
}

int main(int count, char **arguments) {
    struct akctl_session session = {0};
    struct options *options = &session.options;
    options_parse(count, arguments, options);
    if (*options->operands && strcmp(*options->operands, "help") == 0) {
        options->help = true;
        options->operands++;
    }
    const struct subcommand *command =
        *options->operands ? find_command(*options->operands++) : NULL;
    if (options->version)
        printf("akctl %s\n", akd_version());
    else if (command && options->help)
        explain(command);
    else if (command)
        run(command, &session);
    else if (options->help)
        explain_all();
    else
        die_of_usage("name a command, such as sort, topk or reduce: see akctl --help");
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        die("cannot write standard output: %s", strerror(errno));
    return exit_status();
}
