/* JUnit XML: a test case for each check, and one for each workload, which passes if it ran well. */
#include "common/entry.h"
#include "common/render/escape.h"
#include "common/results/causes.h"
#include "common/results/facts.h"
#include "common/results/overview.h"

enum outcome {
    PASSED,
    FAILURE,
    ERROR,
    SKIPPED,
    OUTCOME_COUNT,
};

struct suite {
    struct buffer cases;
    size_t total;
    size_t counts[OUTCOME_COUNT];
    double seconds;
};

struct test_case {
    const char *class_name;
    const char *name;
    const char *message;
    enum outcome outcome;
    double seconds;
    const char *detail; /* follows the message in the element's text; or NULL */
};

static void add_attribute(struct buffer *text, const char *name, const char *value)
{
    buffer_printf(text, " %s=\"", name);
    escape_xml(text, value);
    buffer_putc(text, '"');
}

static void add_case(struct suite *suite, struct test_case test)
{
    static const char *const elements[] = {"system-out", "failure", "error", "skipped"};
    struct buffer *text = &suite->cases;

    buffer_puts(text, "    <testcase");
    add_attribute(text, "classname", test.class_name);
    add_attribute(text, "name", test.name);
    buffer_printf(text, " time=\"%.3f\">", test.seconds);
    if (test.outcome != PASSED || *test.message) {
        buffer_printf(text, "<%s", elements[test.outcome]);
        if (test.outcome != PASSED)
            add_attribute(text, "message", test.message);
        buffer_putc(text, '>');
        escape_xml(text, test.message);
        if (test.detail && *test.detail) {
            escape_xml(text, "\n\n");
            escape_xml(text, test.detail);
        }
        buffer_printf(text, "</%s>", elements[test.outcome]);
    }
    buffer_puts(text, "</testcase>\n");
    suite->total++;
    suite->counts[test.outcome]++;
    suite->seconds += test.seconds;
}

static enum outcome outcome_of(const struct perfrig_check *check)
{
    if (check->verdict == PERFRIG_VERDICT_INCONCLUSIVE)
        return check->is_fatal ? FAILURE : SKIPPED;
    if (check->verdict == PERFRIG_VERDICT_FAIL)
        return FAILURE;
    return check->verdict == PERFRIG_VERDICT_PASS ? PASSED : ERROR;
}

static void add_check(struct suite *suite, const struct perfrig_results *results,
                      const struct perfrig_check *check)
{
    LOCAL_BUFFER(name);
    LOCAL_BUFFER(message);
    struct page causes = {0};

    causes_draw(&causes, results, check);
    buffer_puts(&name, check->name);
    if (check->measure)
        buffer_printf(&name, ": %s", check->measure);
    if (!scope_is_total(check->scope))
        buffer_printf(&name, " (%s)", check->scope);
    if (check->verdict == PERFRIG_VERDICT_INCONCLUSIVE)
        buffer_puts(&message, "inconclusive: ");
    buffer_puts(&message, check->reason ? check->reason : "");
    add_case(suite, (struct test_case){check->workload, buffer_text(&name), buffer_text(&message),
                                       outcome_of(check), 0, buffer_text(&causes.text)});
    suite->cases.failed |= name.failed || message.failed || causes.text.failed;
    buffer_free(&causes.text);
}

static void add_workload(struct suite *suite, const struct perfrig_results *results,
                         const struct perfrig_workload *workload)
{
    struct test_case test = {.class_name = workload->label, .name = "runs"};
    LOCAL_BUFFER(message);

    for (size_t i = 0; i < workload->run_count; i++) {
        const struct perfrig_run *run = workload->runs[i];

        test.seconds += (double)run->wall_ns / 1e9;
        if (!run_went_wrong(run))
            continue;
        buffer_puts(&message, message.length ? "\n" : "");
        add_run_name(&message, results, workload, run);
        buffer_putc(&message, ' ');
        add_run_fault(&message, run);
        test.outcome = ERROR;
    }
    if (!workload->run_count) {
        buffer_puts(&message, "it never ran");
        test.outcome = ERROR;
    }
    test.message = buffer_text(&message);
    add_case(suite, test);
    suite->cases.failed |= message.failed;
}

static void add_totals(struct buffer *text, const struct suite *suite)
{
    buffer_printf(text, " name=\"perfrig\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
                  suite->total, suite->counts[FAILURE], suite->counts[ERROR]);
    buffer_printf(text, " time=\"%.3f\"", suite->seconds);
}

static void add_overview(struct buffer *text, const struct perfrig_results *results)
{
    struct page page = {0};

    overview_title(&page, results);
    overview_figures(&page, results);
    overview_ranks(&page, results);
    overview_samples(&page, results);
    overview_faults(&page, results);
    overview_warnings(&page, results);
    buffer_puts(text, "    <system-out>");
    escape_xml(text, buffer_text(&page.text));
    buffer_puts(text, "</system-out>\n");
    text->failed |= page.text.failed;
    buffer_free(&page.text);
}

static struct perfrig_error *junit_end(void *self, const struct perfrig_results *results)
{
    struct suite suite = {0};
    LOCAL_BUFFER(text);

    for (size_t i = 0; i < results->check_count; i++)
        add_check(&suite, results, results->checks[i]);
    for (size_t i = 0; i < results->workload_count; i++)
        add_workload(&suite, results, results->workloads[i]);
    if (!results->complete)
        add_case(&suite, (struct test_case){"perfrig", "complete",
                                            "the job was cut short, or its input was damaged",
                                            ERROR, 0, NULL});

    buffer_puts(&text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    add_totals(&text, &suite);
    buffer_puts(&text, ">\n  <testsuite");
    add_totals(&text, &suite);
    buffer_printf(&text, " skipped=\"%zu\"", suite.counts[SKIPPED]);
    add_attribute(&text, "hostname", results->origin->hostname);
    buffer_puts(&text, ">\n");
    buffer_append(&text, suite.cases.data, suite.cases.length);
    add_overview(&text, results);
    buffer_puts(&text, "  </testsuite>\n</testsuites>\n");
    text.failed |= suite.cases.failed;
    buffer_free(&suite.cases);
    return buffer_write(&text, self);
}

static const struct perfrig_sink sink = {.size = sizeof(sink), .end = junit_end};

PLUGIN_ENTRY(SINK, .name = "junit", .description = "checks as JUnit XML test cases",
             .open = open_stateless, .sink = &sink)
