//! What `/metrics` reports. Labels hold only the operator's names, never a client's text.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Registry, Result, TextEncoder,
    exponential_buckets, histogram_opts, opts,
};

pub struct Metrics {
    registry: Registry,
    pub requests: IntCounterVec,
    phases: HistogramVec,
    pub queue_length: IntGauge,
    pub queue_limit: IntGauge,
    pub resident: IntGaugeVec,
    pub loads: IntCounterVec,
    pub evictions: IntCounterVec,
    pub gpu_memory: IntGaugeVec,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        fn add<M: Collector + Clone + 'static>(to: &Registry, metric: Result<M>) -> Result<M> {
            let metric = metric?;
            to.register(Box::new(metric.clone())).map(|()| metric)
        }
        let registry = Registry::new_custom(Some("groth16".into()), None)?;
        let counters = |name: &str, help: &str, labels| {
            add(&registry, IntCounterVec::new(opts!(name, help), labels))
        };
        let gauges = |name: &str, help: &str, labels| {
            add(&registry, IntGaugeVec::new(opts!(name, help), labels))
        };
        let gauge = |name: &str, help: &str| add(&registry, IntGauge::new(name, help));
        let phases = histogram_opts!(
            "phase_seconds",
            "Time in each phase of a request",
            exponential_buckets(0.001, 2.0, 16)?
        );
        let placed = &["key", "device"];
        Ok(Self {
            requests: counters("requests_total", "Requests to prove", &["key", "status"])?,
            phases: add(&registry, HistogramVec::new(phases, &["key", "phase"]))?,
            queue_length: gauge("queue_length", "Requests that wait or are being proved")?,
            queue_limit: gauge("queue_limit", "The most requests that the queue holds")?,
            resident: gauges("key_resident", "Whether the device holds the key", placed)?,
            loads: counters("key_loads_total", "Times the key was loaded", placed)?,
            evictions: counters("key_evictions_total", "Times the key gave way", placed)?,
            gpu_memory: gauges("gpu_memory_bytes", "Memory that the keys hold", &["device"])?,
            registry,
        })
    }

    pub fn observe(&self, key: &str, phase: &str, time: Duration) {
        self.phases.with_label_values(&[key, phase]).observe(time.as_secs_f64());
    }

    pub fn text(&self) -> Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
