// A sink in C++: the highest value that each count had in any one interval.
#include <cctype>
#include <cmath>
#include <map>
#include <new>
#include <string>

#include <perfrig/sink.h>

namespace
{

class Peaks
{
  public:
    explicit Peaks(const perfrig_host *services) : host(services)
    {
    }

    void add(const perfrig_interval &interval)
    {
        for (size_t i = 0; i < interval.count_count; i++) {
            const perfrig_count &count = *interval.counts[i];

            if (std::isnan(count.value))
                continue;
            // The host's texts last only as long as the callback, so the key is a copy.
            const auto entry =
                peaks.emplace(printable(count.name) + '\t' + printable(count.scope), count.value);
            entry.first->second = std::fmax(entry.first->second, count.value);
        }
    }

    void write() const
    {
        for (const auto &peak : peaks)
            host->output->print(host, "%s\t%.17g\n", peak.first.c_str(), peak.second);
    }

    const perfrig_host *const host;

  private:
    static std::string printable(std::string text)
    {
        for (char &letter : text)
            if (std::iscntrl(static_cast<unsigned char>(letter)))
                letter = '?';
        return text;
    }

    std::map<std::string, double> peaks;
};

// The host is C: no exception may leave a callback.
template <typename Work> perfrig_error *guarded(const perfrig_host *host, Work work) noexcept
{
    try {
        work();
        return nullptr;
    } catch (const std::bad_alloc &) {
        return host->no_memory(host);
    } catch (const std::exception &failure) {
        return host->error(host, PERFRIG_SYSTEM_ERROR, nullptr, "%s", failure.what());
    }
}

perfrig_sink make_sink()
{
    perfrig_sink sink{};

    sink.size = sizeof(sink);
    sink.interval = [](void *self, const perfrig_interval *interval) {
        Peaks *peaks = static_cast<Peaks *>(self);
        return guarded(peaks->host, [&] { peaks->add(*interval); });
    };
    sink.end = [](void *self, const perfrig_results *) {
        Peaks *peaks = static_cast<Peaks *>(self);
        return guarded(peaks->host, [&] { peaks->write(); });
    };
    return sink;
}

perfrig_plugin make_plugin(const perfrig_sink *sink)
{
    perfrig_plugin plugin{};

    plugin.size = sizeof(plugin);
    plugin.abi_major = PERFRIG_ABI_MAJOR;
    plugin.kind = PERFRIG_PLUGIN_SINK;
    plugin.option_size = sizeof(perfrig_option);
    plugin.name = "peaks";
    plugin.version = "1.0.0";
    plugin.description = "the highest value of each count in any interval";
    plugin.open = [](const perfrig_host *host, void **self) {
        return guarded(host, [&] { *self = new Peaks(host); });
    };
    plugin.close = [](void *self) { delete static_cast<Peaks *>(self); };
    plugin.sink = sink;
    return plugin;
}

} // namespace

const perfrig_plugin *perfrig_plugin_entry()
{
    static const perfrig_sink sink = make_sink();
    static const perfrig_plugin plugin = make_plugin(&sink);

    return &plugin;
}
