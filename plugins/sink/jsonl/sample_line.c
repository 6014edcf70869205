#include "sample_line.h"

#include "common/try.h"
#include "members.h"

/* Literals, which the compiler copies without a call. */
static void add_mode(struct buffer *text, uint32_t misc)
{
    uint32_t mode = misc & PERFRIG_MISC_MODE_MASK;

    if (mode == PERFRIG_MODE_USER)
        buffer_puts(text, KEY("mode") "\"user\"");
    else if (mode == PERFRIG_MODE_KERNEL)
        buffer_puts(text, KEY("mode") "\"kernel\"");
    else if (mode == PERFRIG_MODE_HYPERVISOR)
        buffer_puts(text, KEY("mode") "\"hypervisor\"");
    else if (mode == PERFRIG_MODE_GUEST_KERNEL)
        buffer_puts(text, KEY("mode") "\"guest_kernel\"");
    else if (mode == PERFRIG_MODE_GUEST_USER)
        buffer_puts(text, KEY("mode") "\"guest_user\"");
}

static void add_place(struct buffer *text, const struct perfrig_sample *sample)
{
    uint64_t fields = sample->fields;

    if (fields & PERFRIG_FIELD_TID) {
        add_signed(text, KEY("pid"), sample->pid);
        add_signed(text, KEY("tid"), sample->tid);
    }
    if (fields & PERFRIG_FIELD_CPU)
        add_signed(text, KEY("cpu"), (int32_t)sample->cpu);
    if (fields & PERFRIG_FIELD_TIME)
        add_number(text, KEY("time_ns"), sample->time_ns);
    if (fields & PERFRIG_FIELD_PERIOD || !(sample->event->attr->flags & PERFRIG_ATTR_FREQ))
        add_number(text, KEY("period"), sample->period);
    if (fields & (PERFRIG_FIELD_ID | PERFRIG_FIELD_IDENTIFIER))
        add_number(text, KEY("id"), sample->id);
    if (fields & PERFRIG_FIELD_STREAM_ID)
        add_number(text, KEY("stream_id"), sample->stream_id);
    if (fields & PERFRIG_FIELD_CGROUP)
        add_number(text, KEY("cgroup"), sample->cgroup);
    add_mode(text, sample->misc);
    if (fields & PERFRIG_FIELD_IP)
        add_address(text, KEY("ip"), sample->ip);
    if (fields & PERFRIG_FIELD_CODE_PAGE_SIZE)
        add_number(text, KEY("code_page_size"), sample->code_page_size);
}

/* If it was made for another subject, it is emptied for the caller to fill. */
static bool is_phrased(struct phrase *phrase, uint64_t subject)
{
    if (phrase->text.length && phrase->subject == subject)
        return true;
    phrase->subject = subject;
    buffer_clear(&phrase->text);
    return false;
}

static void add_phrase(struct buffer *text, const struct phrase *phrase)
{
    buffer_append(text, phrase->text.data, phrase->text.length);
    text->failed |= phrase->text.failed;
}

static void add_event(struct buffer *text, struct sample_writer *writer,
                      const struct perfrig_sampled_event *event)
{
    if (!is_phrased(&writer->event, event->index))
        add_string(&writer->event.text, "{\"type\":\"sample\"" KEY("event"), event->name);
    add_phrase(text, &writer->event);
}

static void add_line(struct buffer *text, const struct perfrig_location *location)
{
    if (!location->file)
        return;
    add_string(text, KEY("file"), location->file);
    add_number(text, KEY("line"), location->line);
}

static struct perfrig_error *add_source(struct buffer *text, struct sample_writer *writer,
                                        const struct perfrig_frame *frame)
{
    const struct perfrig_host *host = writer->host;
    const struct perfrig_location *locations = NULL;
    size_t count = 0;

    TRY(host->symbols->locations(host, frame, &locations, &count));

    struct phrase *phrase =
        &writer->sources[(uintptr_t)locations / sizeof(*locations) % ARRAY_LENGTH(writer->sources)];
    if (!is_phrased(phrase, (uintptr_t)locations)) {
        add_line(&phrase->text, &locations[count - 1]);
        for (size_t i = 0; i + 1 < count; i++) {
            add_string(&phrase->text,
                       i ? ",{\"sym\":" : KEY("inlined") "[{\"sym\":", locations[i].symbol->name);
            add_line(&phrase->text, &locations[i]);
            buffer_puts(&phrase->text, i + 2 < count ? "}" : "}]");
        }
    }
    add_phrase(text, phrase);
    return NULL;
}

static struct perfrig_error *add_symbols(struct buffer *text, struct sample_writer *writer,
                                         const struct perfrig_sample *sample)
{
    const struct perfrig_host *host = writer->host;
    const char *comm = host->symbols->comm(host, sample);
    struct perfrig_frame frame;

    if (!is_phrased(&writer->comm, (uintptr_t)comm))
        add_string(&writer->comm.text, KEY("comm"), comm);
    add_phrase(text, &writer->comm);
    TRY(host->symbols->leaf(host, sample, &frame));

    const struct perfrig_symbol *symbol = frame.symbol;
    struct phrase *phrase = &writer->symbols[symbol->index % ARRAY_LENGTH(writer->symbols)];
    if (!is_phrased(phrase, symbol->index)) {
        add_string(&phrase->text, KEY("dso"), symbol->dso);
        add_string(&phrase->text, KEY("sym"), symbol->name);
        if (symbol->reason)
            add_string(&phrase->text, KEY("sym_reason"), symbol->reason);
    }
    add_phrase(text, phrase);
    return writer->with_inlined && (symbol->flags & PERFRIG_SYMBOL_HAS_LINES)
               ? add_source(text, writer, &frame)
               : NULL;
}

static void describe_source(struct buffer *text, const struct perfrig_host *host, uint64_t data_src)
{
    struct perfrig_data_source words;

    host->records->describe_data_source(host, data_src, &words, sizeof(words));

    const char *const members[][2] = {
        {KEY("operation"), words.operation},
        {KEY("level"), words.level},
        {KEY("result"), words.result},
        {KEY("snoop"), words.snoop},
        {KEY("tlb"), words.tlb},
        {KEY("lock"), words.lock},
        {KEY("blocked"), words.blocked},
        {KEY("hops"), words.hops},
        {KEY("region"), words.region},
    };
    add_address(text, KEY("data_src") "{\"raw\":", data_src);
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++)
        if (*members[i][1])
            add_string(text, members[i][0], members[i][1]);
    buffer_putc(text, '}');
}

static void add_data_source(struct buffer *text, struct sample_writer *writer, uint64_t data_src)
{
    if (!is_phrased(&writer->data_source, data_src))
        describe_source(&writer->data_source.text, writer->host, data_src);
    add_phrase(text, &writer->data_source);
}

static void add_memory_access(struct buffer *text, struct sample_writer *writer,
                              const struct perfrig_sample *sample)
{
    uint64_t fields = sample->fields;

    if (fields & PERFRIG_FIELD_ADDR)
        add_address(text, KEY("addr"), sample->addr);
    if (fields & PERFRIG_FIELD_PHYS_ADDR)
        add_address(text, KEY("phys_addr"), sample->phys_addr);
    if (fields & PERFRIG_FIELD_DATA_PAGE_SIZE)
        add_number(text, KEY("data_page_size"), sample->data_page_size);
    if (fields & (PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT))
        add_number(text, KEY("weight"), sample->weight);
    if (fields & PERFRIG_FIELD_WEIGHT_STRUCT) {
        add_number(text, KEY("ins_lat"), sample->ins_lat);
        if (writer->architecture == ARCHITECTURE_POWERPC)
            add_number(text, KEY("p_stage_cyc"), sample->p_stage_cyc);
        else
            add_number(text, KEY("retire_lat"), sample->retire_lat);
    }
    if (fields & PERFRIG_FIELD_DATA_SRC)
        add_data_source(text, writer, sample->data_src);
    if (fields & PERFRIG_FIELD_TRANSACTION)
        add_address(text, KEY("transaction"), sample->transaction);
}

static void add_values(struct buffer *text, const struct perfrig_sample *sample)
{
    buffer_puts(text, KEY("values") "{");
    for (size_t i = 0; i < sample->value_count; i++) {
        const struct perfrig_value *value = &sample->values[i];

        if (i)
            buffer_putc(text, ',');
        if (value->event)
            escape_json(text, value->event->name);
        else
            buffer_printf(text, "\"id:%llu\"", (unsigned long long)value->id);
        add_number(text, ":", value->delta);
    }
    buffer_putc(text, '}');
    if (sample->flags & PERFRIG_SAMPLE_DELTAS_PER_CPU)
        buffer_puts(text, KEY("values_per_cpu") "true");
}

static void add_callchain(struct buffer *text, const struct perfrig_sample *sample)
{
    const uint64_t *entry = sample->callchain;

    buffer_puts(text, KEY("callchain") "[");

    char *start = buffer_room(text, (sample->callchain_length + 1) * (DIGITS_ROOM + 3)),
         *at = start;
    if (!start)
        return;
    for (size_t left = sample->callchain_length; left; left--, entry++)
        if (*entry < PERFRIG_CALLCHAIN_MARKER_MIN) {
            at = put_address(at, *entry);
            *at++ = ',';
        }
    at -= at > start;
    *at = ']';
    end_member(text, at + 1);
}

static void add_payloads(struct buffer *text, const struct perfrig_sample *sample)
{
    if (sample->fields & PERFRIG_FIELD_RAW)
        add_bytes(text, KEY("raw"), sample->raw, sample->raw_size);
    if (sample->fields & PERFRIG_FIELD_STACK_USER)
        add_bytes(text, KEY("stack_user"), sample->stack_user, sample->stack_user_valid);
    if (sample->fields & PERFRIG_FIELD_AUX)
        add_bytes(text, KEY("aux"), sample->aux, sample->aux_size);
}

static void add_tracepoint_value(struct buffer *text, const struct tracepoint_value *value)
{
    bool is_list = value->kind == TRACEPOINT_NUMBERS;

    if (value->kind == TRACEPOINT_MISSING) {
        buffer_puts(text, "null");
    } else if (value->kind == TRACEPOINT_TEXT) {
        escape_json_bytes(text, (const char *)value->bytes, value->size);
    } else if (value->kind == TRACEPOINT_BYTES) {
        add_bytes(text, "", value->bytes, value->size);
    } else {
        buffer_puts(text, is_list ? "[" : "");
        for (size_t i = 0; i < value->size / value->number_size; i++) {
            if (value->is_signed)
                add_signed(text, i ? "," : "", (int64_t)tracepoint_number(value, i));
            else if (value->is_pointer)
                add_address(text, i ? "," : "", tracepoint_number(value, i));
            else
                add_number(text, i ? "," : "", tracepoint_number(value, i));
        }
        buffer_puts(text, is_list ? "]" : "");
    }
}

static void add_tracepoint(struct buffer *text, const struct tracepoints *tracepoints,
                           const struct perfrig_sample *sample)
{
    struct tracepoint_value value = {0};

    buffer_puts(text, KEY("tracepoint") "{");
    for (const char *key = ""; tracepoints_next_value(tracepoints, sample, &value); key = ",") {
        add_string(text, key, value.name);
        buffer_putc(text, ':');
        add_tracepoint_value(text, &value);
    }
    buffer_putc(text, '}');
}

struct perfrig_error *add_sample_line(struct buffer *text, struct sample_writer *writer,
                                      const struct perfrig_sample *sample)
{
    uint64_t fields = sample->fields;

    add_event(text, writer, sample->event);
    add_place(text, sample);
    if (writer->with_symbols)
        TRY(add_symbols(text, writer, sample));
    if (sample->wait) {
        add_number(text, KEY("blocked_ns"), sample->period - sample->wait->runnable_ns);
        add_number(text, KEY("runnable_ns"), sample->wait->runnable_ns);
        if (sample->wait->waker >= 0)
            add_signed(text, KEY("waker"), sample->wait->waker);
    }
    add_memory_access(text, writer, sample);
    if (sample->flags & PERFRIG_SAMPLE_HAS_DELTAS)
        add_values(text, sample);
    if (fields & PERFRIG_FIELD_CALLCHAIN)
        add_callchain(text, sample);
    if (fields & PERFRIG_FIELD_BRANCH_STACK)
        add_branches(text, sample);
    if (fields & PERFRIG_FIELD_REGS_USER)
        add_registers(text, KEY("regs_user"), writer->architecture, &sample->regs_user);
    if (fields & PERFRIG_FIELD_REGS_INTR)
        add_registers(text, KEY("regs_intr"), writer->architecture, &sample->regs_intr);
    if (fields & PERFRIG_FIELD_RAW && tracepoints_have_format(writer->tracepoints, sample->event))
        add_tracepoint(text, writer->tracepoints, sample);
    if (writer->with_payloads)
        add_payloads(text, sample);
    buffer_puts(text, "}\n");
    return NULL;
}

void sample_writer_reset(struct sample_writer *writer)
{
    tracepoints_close(writer->tracepoints);
    writer->tracepoints = NULL;
    buffer_free(&writer->event.text);
    buffer_free(&writer->comm.text);
    buffer_free(&writer->data_source.text);
    for (size_t i = 0; i < ARRAY_LENGTH(writer->symbols); i++)
        buffer_free(&writer->symbols[i].text);
    for (size_t i = 0; i < ARRAY_LENGTH(writer->sources); i++)
        buffer_free(&writer->sources[i].text);
}
