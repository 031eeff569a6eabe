//! Runs a sort that accygen exported, with the NVIDIA driver alone: no libaccy, and no crates.
//!
//!     accygen --family sort --type u32 --n 10000 --emit json -o sort.json
//!     rustc --edition 2021 sort.rs && ./sort sort.json
mod cuda;
mod json;

use json::Json;

/// Enqueues the plan's launches, given a device address for each of its buffers.
fn run(gpu: &cuda::Gpu, plan: &Json, buffers: &[u64]) {
    let address = |place: &Json| buffers[place["buffer"].number() as usize] + place["offset"].number();
    for step in plan["launches"].list() {
        if let Some(place) = step.get("fill") {
            gpu.fill(address(place), step["byte"].number() as u8, step["bytes"].number());
            continue;
        }
        let kernel = &plan["kernels"].list()[step["launch"].number() as usize];
        let (threads, shared) = (kernel["threads"].number(), kernel["dynamic_shared_bytes"].number());
        let function = gpu.function(kernel["entry"].text(), threads as u32, shared as u32);
        let limit = if kernel["any_grid"].truth() { function.resident_blocks } else { u32::MAX };
        let value = |argument: &Json| argument.get("buffer").map_or_else(|| argument.number(), |_| address(argument));
        let arguments: Vec<u64> = step["arguments"].list().iter().map(value).collect();
        function.launch(limit.min(step["grid"].number() as u32), kernel["cooperative"].truth(), &arguments);
    }
}

fn main() {
    let path = std::env::args().nth(1).expect("give the file that accygen wrote");
    let plan = json::parse(&std::fs::read_to_string(path).expect("the file cannot be read"));
    assert_eq!(plan["version"].number(), 2, "export it with --n");
    let gpu = cuda::Gpu::open(plan["ptx"].text());
    let buffers: Vec<u64> = plan["buffers"].list().iter().map(|buffer| gpu.alloc(buffer["bytes"].number())).collect();
    let named = |name| buffers[plan["buffers"].list().iter().position(|b| b["name"].text() == name).unwrap()];

    let mut keys: Vec<u32> = (0..plan["scalars"]["n"].number() as u32).map(|i| i.wrapping_mul(2654435761)).collect();
    gpu.upload(named("keys_in"), &keys);
    run(&gpu, &plan, &buffers);
    keys.sort();
    assert!(gpu.download(named("keys_out"), keys.len()) == keys, "the keys are not sorted");
    println!("{} keys sorted in {} steps", keys.len(), plan["launches"].list().len());
}
