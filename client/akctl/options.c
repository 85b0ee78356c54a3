#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

struct option_spec;
typedef void value_reader(const struct option_spec *row, const char *text, void *field);

struct option_spec {
    const char *name;
    char letter;
    const char *value; /* what the help calls it; NULL for a flag */
    value_reader *read;
    size_t offset;
    const char *help;
};

static _Noreturn void refuse(const struct option_spec *row, const char *text, const char *wanted) {
    die_of_usage("--%s is %s, but must be %s", row->name, QUOTED(text, strlen(text)), wanted);
}

static void read_flag(const struct option_spec *row, const char *text, void *field) {
    (void)row, (void)text;
    *(bool *)field = true;
}

static void read_text(const struct option_spec *row, const char *text, void *field) {
    if (!*text)
        die_of_usage("--%s is empty", row->name);
    *(const char **)field = text;
}

static int64_t integer_from(const struct option_spec *row, const char *text, int64_t least,
                            const char *wanted) {
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < least)
        refuse(row, text, wanted);
    return value;
}

static void read_integer(const struct option_spec *row, const char *text, void *field) {
    *(int64_t *)field = integer_from(row, text, NOT_GIVEN + 1, "a whole number");
}

static void read_count(const struct option_spec *row, const char *text, void *field) {
    *(int64_t *)field = integer_from(row, text, 0, "a whole number, 0 or more");
}

static void read_positive(const struct option_spec *row, const char *text, void *field) {
    *(int64_t *)field = integer_from(row, text, 1, "a whole number, 1 or more");
}

static void read_threads(const struct option_spec *row, const char *text, void *field) {
    read_positive(row, text, field);
    if (*(int64_t *)field > INT32_MAX)
        refuse(row, text, "below 2^31");
}

static void read_seed(const struct option_spec *row, const char *text, void *field) {
    char *end;
    errno = 0;
    *(uint64_t *)field = strtoull(text, &end, 10);
    if (errno || !isdigit((unsigned char)*text) || *end)
        refuse(row, text, "a whole number from 0 to 2^64 - 1");
}

static void read_seconds(const struct option_spec *row, const char *text, void *field) {
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= INT32_MAX))
        refuse(row, text, "a number of seconds, above 0 and below 2^31");
    *(double *)field = seconds;
}

static void read_float(const struct option_spec *row, const char *text, void *field) {
    char *end;
    *(float *)field = strtof(text, &end);
    if (end == text || *end)
        refuse(row, text, "a number");
}

static void read_type(const struct option_spec *row, const char *text, void *field) {
    static const char *const numpy_names[] = {
        [AKD_BOOL] = "bool",  [AKD_U8] = "uint8",    [AKD_I8] = "int8",       [AKD_U16] = "uint16",
        [AKD_I16] = "int16",  [AKD_U32] = "uint32",  [AKD_I32] = "int32",     [AKD_U64] = "uint64",
        [AKD_I64] = "int64",  [AKD_F16] = "float16", [AKD_BF16] = "bfloat16", [AKD_F32] = "float32",
        [AKD_F64] = "float64"};
    akd_type type = AKD_BOOL;
    while (strcmp(text, akd_type_name(type)) != 0 && strcmp(text, numpy_names[type]) != 0)
        if (++type > AKD_F64)
            refuse(row, text,
                   "one of bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64");
    *(akd_type *)field = type;
}

/* The row's value lists the choices, as "one|two". The field is an enum that counts them from 1. */
static void read_choice(const struct option_spec *row, const char *text, void *field) {
    const char *choice = row->value;
    for (unsigned number = 1; *choice; number++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncmp(choice, text, length) == 0) {
            *(unsigned *)field = number;
            return;
        }
        choice += length + (choice[length] == '|');
    }
    refuse(row, text, row->value);
}

int options_method(const struct options *options, const char *choices) {
    unsigned number = 1;
    if (options->method)
        read_choice(&(struct option_spec){.name = "method", .value = choices}, options->method,
                    &number);
    return (int)number - 1;
}

static void read_delimiter(const struct option_spec *row, const char *text, void *field) {
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    if (strlen(text) != 1 || strchr("\"\r\n", *text) || isalnum((unsigned char)*text))
        refuse(row, text, "one character between cells, such as , or ; or the word tab");
    *(char *)field = *text;
}

static void read_size(const struct option_spec *row, const char *text, void *field) {
    static const char prefixes[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix)
        end++;
    /* As in GNU's tools, 1MB is 10^6 bytes, and 1M or 1MiB is 2^20. */
    bool is_decimal = strcasecmp(end, "B") == 0;
    for (; prefix && prefix >= prefixes; prefix = prefix > prefixes ? prefix - 1 : NULL)
        bytes *= is_decimal ? 1000 : 1024;
    if ((*end && !is_decimal && strcasecmp(end, "iB") != 0) || !(bytes >= 1e6 && bytes < 0x1p62))
        refuse(row, text, "a size of 1M or more, such as 500M or 2G");
    *(int64_t *)field = (int64_t)bytes;
}

/* ---- Columns, which may be given several times ---- */

static bool take_suffix(struct column_choice *choice, const char *suffix) {
    size_t length = strlen(suffix);
    bool found = choice->name_length > length &&
                 strncmp(choice->word + choice->name_length - length, suffix, length) == 0;
    choice->name_length -= found ? length : 0;
    return found;
}

static struct column_choice choice_of_word(const char *word) {
    struct column_choice choice = choice_of_name(word);
    choice.as_text = take_suffix(&choice, ":text");
    choice.direction = take_suffix(&choice, ":asc")    ? DIRECTION_RISING
                       : take_suffix(&choice, ":desc") ? DIRECTION_FALLING
                                                       : DIRECTION_USUAL;
    choice.as_text = choice.as_text || take_suffix(&choice, ":text");
    return choice;
}

/* The number that the name is, or 0. */
static int64_t number_of(const struct column_choice *choice) {
    bool is_number = strspn(choice->word, "0123456789") == choice->name_length;
    return is_number && choice->name_length < 10 ? strtoll(choice->word, NULL, 10) : 0;
}

static void add_choice(const struct option_spec *row, struct choice_list *list,
                       struct column_choice choice) {
    for (int at = 0; at < list->count; at++)
        if (strcmp(list->items[at].word, choice.word) == 0 && list->items[at].field == choice.field)
            return;
    if (!*choice.word)
        die_of_usage("--%s is empty", row->name);
    if (list->count == MOST_CHOICES / 2)
        die_of_usage("--%s is given more than %d times", row->name, MOST_CHOICES / 2);
    list->items[list->count++] = choice;
}

static void read_column(const struct option_spec *row, const char *text, void *field) {
    add_choice(row, field, choice_of_word(text));
}

static void read_field(const struct option_spec *row, const char *text, void *field) {
    struct column_choice choice = choice_of_name_or_number(text);
    if (!choice.field)
        refuse(row, text, "a whole number, 1 or more, and perhaps :asc, :desc or :text");
    add_choice(row, field, choice);
}

struct column_choice choice_of_name_or_number(const char *word) {
    struct column_choice choice = choice_of_word(word);
    choice.field = number_of(&choice);
    choice.name_length = choice.field ? 0 : choice.name_length;
    return choice;
}

static void read_group(const struct option_spec *row, const char *text, void *field) {
    add_choice(row, field, choice_of_name_or_number(text));
}

static bool may_repeat(const struct option_spec *row) {
    return row->read == read_column || row->read == read_field || row->read == read_group;
}

#define AT(field) offsetof(struct options, field)

static const struct option_spec rows[] = {
    {"count", 'k', "K", read_count, AT(k), "how many to give"},
    {"output", 'o', "OUT", read_text, AT(output), "write there, in the format of its extension"},
    {"indices", 0, "OUT", read_text, AT(indices),
     "write their indices there; - prints them instead"},
    {"counts", 0, "OUT", read_text, AT(counts), "write their counts there; - prints them alone"},
    {"with-counts", 0, NULL, read_flag, AT(with_counts), "say how often each occurs"},
    {"quantiles", 'q', "Q,...", read_text, AT(quantiles), "each from 0 to 1"},
    {"method", 0, "METHOD", read_text, AT(method), "one of those above; by default the first"},
    {"ddof", 0, "N", read_count, AT(ddof), "var and std divide by the count less N (0)"},
    {"bins", 0, "N|EDGE,...", read_text, AT(bins), "so many of one width (10), or their edges"},
    {"range", 0, "LOW,HIGH", read_text, AT(range), "the outer edges; by default the min and max"},
    {"mask", 0, "FILE", read_text, AT(mask), "true or 1 for each vector that may be chosen"},
    {"memory", 0, "SIZE", read_size, AT(memory),
     "keep within this, such as 500M, by using $TMPDIR"},
    {"metric", 0, "ip|cosine|l2", read_choice, AT(metric),
     "inner product (the default), cosine, or squared distance"},
    {"temperature", 0, "T", read_float, AT(temperature),
     "divides the logits (1); 0 gives the best"},
    {"top-k", 0, "K", read_count, AT(top_k), "draw among the K best"},
    {"top-p", 0, "P", read_float, AT(top_p), "draw among the best whose share reaches P"},
    {"min-p", 0, "P", read_float, AT(min_p),
     "draw among those at least P times as likely as the best"},
    {"reduce", 0, "REDUCTION", read_text, AT(reduction), "give the results' sum, max or the like"},
    {"exclusive", 0, NULL, read_flag, AT(exclusive), "each result leaves out its own element"},
    {"right", 0, NULL, read_flag, AT(right), "count the elements that equal a query too"},
    {"descending", 'r', NULL, read_flag, AT(descending), "largest first"},
    {"smallest", 0, NULL, read_flag, AT(smallest), "the smallest, not the largest"},
    {"reverse", 0, NULL, read_flag, AT(reverse), "best last"},
    {"unsorted", 0, NULL, read_flag, AT(unsorted), "in the input's order"},
    {"nan-first", 0, NULL, read_flag, AT(nan_first), "NaN and missing values go first, not last"},
    {"skip-nan", 0, NULL, read_flag, AT(skip_nan), "ignore NaN and missing values"},
    {"initial", 0, "VALUE", read_text, AT(initial), "one more element of each row"},
    {"wrap", 0, NULL, read_flag, AT(wrap), "integers wrap round, and never overflow"},
    {"result-type", 0, "T", read_type, AT(result_type), "the type of a sum, product, mean or map"},
    {"index-type", 0, "T", read_type, AT(index_type), "i64 (the default), u64, i32 or u32"},
    {"axis", 0, "N", read_integer, AT(axis), "work along this axis, not on the flat array"},
    {"dtype", 0, "T", read_type, AT(type), "the type of raw input: f32, i64, u8, bf16..."},
    {"width", 0, "N", read_positive, AT(width), "the length of a raw matrix's rows"},
    {"format", 0, "text|npy|raw", read_choice, AT(format), "how to read the input"},
    {"output-format", 0, "text|npy|raw|json", read_choice, AT(output_format),
     "how to write the result"},
    {"column", 'c', "NAME", read_column, AT(columns), "text: the column with this name"},
    {"field", 'f', "N", read_field, AT(columns), "text: the Nth column, from 1"},
    {"by", 0, "COLUMN", read_group, AT(by), "text: for each value of this column; may be repeated"},
    {"delimiter", 'd', "C", read_delimiter, AT(delimiter),
     "text: what parts the cells, if not , ; | or tab"},
    {"quotes", 0, "csv|plain", read_choice, AT(quotes),
     "text: whether quotes enclose cells, or are ordinary"},
    {"date-order", 0, "dmy|mdy|ymd", read_choice, AT(date_order), "text: how to read 01/02/03"},
    {"decimal", 0, "point|comma", read_choice, AT(decimal), "text: what comes before a fraction"},
    {"na", 0, "TEXT", read_text, AT(missing), "text: a cell that means missing, as NA does"},
    {"header", 0, NULL, read_flag, AT(header), "text: the first row names the columns"},
    {"no-header", 0, NULL, read_flag, AT(no_header), "text: every row is data"},
    {"skip", 0, "N", read_count, AT(skip), "text: the first N lines are a title"},
    {"comments", 0, "skip|keep", read_choice, AT(comments),
     "text: what to do with a line that starts with #"},
    {"totals", 0, "skip|keep", read_choice, AT(totals),
     "text: what to do with a row labelled Total"},
    {"units", 0, "skip|keep", read_choice, AT(units),
     "text: what to do with a row of units under the header"},
    {"if-absent", 0, NULL, read_flag, AT(if_absent), "leave an array that already has the name"},
    {"interval", 0, "SECONDS", read_seconds, AT(interval), "time between frames (1)"},
    {"seed", 0, "N", read_seed, AT(seed), "the same N gives the same random choices"},
    {"cases", 0, "N", read_positive, AT(cases), "random cases, after the fixed ones (1000)"},
    {"max-length", 0, "N", read_positive, AT(max_length), "elements in the largest case"},
    {"only", 0, "TEXT", read_text, AT(only), "run the cases whose description holds this"},
    {"verbose", 'v', NULL, read_flag, AT(verbose), "describe each case before it runs"},
    {"device", 0, "D", read_text, AT(device), "auto, local, cpu, cuda:N, opencl:N..."},
    {"threads", 0, "N", read_threads, AT(threads), "the most threads that a job here may use"},
    {"timeout", 0, "SECONDS", read_seconds, AT(timeout), "fail if a job takes longer"},
    {"profile", 0, NULL, read_flag, AT(profile), "say where it ran and what it cost"},
    {"json", 0, NULL, read_flag, AT(json), "print the result, or else the --profile, as JSON"},
    {"socket", 0, "PATH", read_text, AT(socket), "use the akd there, and start none"},
    {"help", 'h', NULL, read_flag, AT(help), "show this help"},
    {"version", 0, NULL, read_flag, AT(version), "show the version"},
};

_Static_assert(COUNT_OF(rows) <= 128, "`given` has a bit for each option");

/* What getopt_long returns for the row. */
static int code_of(size_t row) {
    return rows[row].letter ? rows[row].letter : 256 + (int)row;
}

/* Whether the word is one that getopt_long would take for an option, were it not a value. */
static bool looks_like_option(const char *word) {
    if (word[0] != '-' || !word[1])
        return false;
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        if (word[1] == rows[row].letter && !word[2])
            return true;
    return word[1] == '-' && isalpha((unsigned char)word[2]);
}

/* `word` is the argument that ends with the value. `earlier` is the value that it last had. */
static void check_value(const struct option_spec *row, const char *value, const char *word,
                        const char *earlier) {
    if (value == word && looks_like_option(value))
        die_of_usage("--%s needs a value; if %s is that value, write --%s=VALUE", row->name,
                     QUOTED(value, strlen(value)), row->name);
    if (value != word && word[1] != '-' && value[0] == '=' && value[1])
        die_of_usage("-%c takes its value with no =", row->letter);
    if (earlier && !may_repeat(row) && strcmp(earlier, value) != 0)
        die_of_usage("--%s is given twice, as %s and as %s", row->name,
                     QUOTED(earlier, strlen(earlier)), QUOTED(value, strlen(value)));
}

static void check_together(const struct options *options) {
    if (options->no_header && (options->header || options->units))
        die_of_usage("--no-header cannot go with --%s", options->header ? "header" : "units");
    if (options->json && !options->profile && options->output_format &&
        options->output_format != FORMAT_JSON)
        die_of_usage("--json disagrees with --output-format");
    const char *device = options->device ? options->device : "auto";
    if (options->threads && strcasecmp(device, "auto") != 0 && strcasecmp(device, "local") != 0)
        die_of_usage("--threads is for auto and local, but --device is %s",
                     QUOTED(device, strlen(device)));
}

void options_parse(int count, char **arguments, struct options *options) {
    struct option long_options[COUNT_OF(rows) + 1] = {0};
    char letters[2 * COUNT_OF(rows) + 2] = ":", *letter = letters + 1;
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        long_options[row] =
            (struct option){rows[row].name, rows[row].value != NULL, NULL, code_of(row)};
        if (rows[row].letter)
            *letter++ = rows[row].letter;
        if (rows[row].letter && rows[row].value)
            *letter++ = ':';
    }
    const char *values[COUNT_OF(rows)] = {0};
    *options = (struct options){.k = NOT_GIVEN, .axis = NOT_GIVEN, .temperature = 1, .top_p = 1};
    for (int code; (code = getopt_long(count, arguments, letters, long_options, NULL)) != -1;) {
        if (code == ':')
            die_of_usage("%s needs a value", arguments[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < 256 && !strchr(letters + 1, optopt))
            die_of_usage("unknown option -%c: see akctl --help", optopt);
        if (code == '?')
            die_of_usage("%s option %s: see akctl --help",
                         optopt ? "no value goes with" : "unknown", arguments[optind - 1]);
        size_t row = 0;
        while (code != code_of(row))
            row++;
        if (rows[row].value)
            check_value(&rows[row], optarg, arguments[optind - 1], values[row]);
        values[row] = optarg;
        rows[row].read(&rows[row], optarg, (char *)options + rows[row].offset);
        options->given |= (unsigned __int128)1 << row;
    }
    check_together(options);
    options->operands = arguments + optind;
}

static bool is_listed(const struct option_spec *row, const char *names) {
    size_t length = strlen(row->name);
    for (; *names; names += strcspn(names, " ") + 1)
        if (strncmp(names, row->name, length) == 0 && names[length] == ' ')
            return true;
    return false;
}

static const char *first_given(const struct options *options, const char *names, bool listed) {
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        if (options->given >> row & 1 && is_listed(&rows[row], names) == listed)
            return rows[row].name;
    return NULL;
}

bool options_were_given(const struct options *options, const char *names) {
    return first_given(options, names, true);
}

void options_refuse(const struct options *options, const char *names, const char *what) {
    if (options_were_given(options, names))
        die_of_usage("--%s cannot go with %s", first_given(options, names, true), what);
}

const char *options_for_text(const struct options *options) {
    if (options->columns.count > 0)
        return options->columns.items[0].name_length ? "column" : "field";
    return first_given(options, "by " TEXT_OPTIONS, true);
}

void options_order_words(struct options *options, bool descending, const char *names) {
    const struct choice_list *columns = &options->columns;
    int directed = 0;
    for (int at = 0; at < columns->count; at++)
        directed += columns->items[at].direction != DIRECTION_USUAL;
    if (directed > 0 && directed == columns->count && options_were_given(options, names))
        die_of_usage("--%s is given, but each column has a direction of its own",
                     first_given(options, names, true));
    options->words = WORDS_ORDERED;
    options->descending = descending;
}

const char *options_first_outside(const struct options *options, const char *names) {
    return first_given(options, names, false);
}

void options_explain(const char *names) {
    enum {
        HELP_COLUMN = 29
    };
    for (const struct option_spec *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!is_listed(row, names))
            continue;
        int width = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        width += printf("--%s %s", row->name, row->value ? row->value : "");
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
    }
}
