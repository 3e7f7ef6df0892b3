//! Everything that can be wrong with a launch is found before its data is made and its kernel runs.

use emulator::{Launch, Memory, Module, Program, Symbol};
use launch_spec::{Argument, Buffer, LaunchArgs, Signature, Spec, plain_name};

use crate::{DeviceData, Error, Inspection};

const DEVICE: u32 = 0;

/// A checked launch, with its module loaded.
pub struct Plan {
    signature: Signature,
    arguments: LaunchArgs,
    launch: Launch,
    memory: Memory,
    module: Module,
    symbols: Vec<(String, Symbol, Spec)>,
    warnings: Vec<String>,
}

impl Plan {
    /// Finds `kernel` in `ptx`, and checks the launch against it.
    ///
    /// # Errors
    /// Where the PTX, the name, the shape or an argument is wrong.
    pub fn new(ptx: &str, kernel: &str, arguments: LaunchArgs) -> Result<Self, Error> {
        let signature = Signature::find(ptx, kernel)?;
        let warnings = signature.check(&arguments.specs)?;
        let mut memory = Memory::new();
        let module = Module::load(&Program::parse(ptx)?, &mut memory, DEVICE)?;
        let parameter_bytes = module
            .program()
            .kernel(&signature.symbol)
            .map_or(0, |kernel| kernel.parameter_bytes);
        let parameters = vec![0; parameter_bytes as usize];
        let mut launch = Launch::new(
            &signature.symbol,
            arguments.grid,
            arguments.block,
            parameters,
        );
        launch.dynamic_shared_bytes = arguments.shared;
        module.check(&launch)?;
        Ok(Self {
            signature,
            arguments,
            launch,
            memory,
            module,
            symbols: Vec::new(),
            warnings,
        })
    }

    /// Sets how many warp instructions may run without progress before the launch is a `runaway`.
    pub fn set_instruction_budget(&mut self, instructions: u64) {
        self.launch.options.instruction_budget = instructions;
    }

    /// Has a constant or device variable start with this data.
    ///
    /// # Errors
    /// Where there is no such variable, or the data is larger than it.
    pub fn set_symbol(&mut self, name: &str, spec: Spec) -> Result<(), Error> {
        let variables = self.module.program().variables();
        let found = variables
            .iter()
            .find(|found| found.name == name || plain_name(&found.name) == name);
        let Some(symbol) = found.and_then(|found| self.module.symbol(&found.name)) else {
            let known = variables
                .iter()
                .map(|found| format!("\n  {} ({} bytes)", plain_name(&found.name), found.bytes));
            return Err(Error::Name(format!(
                "there is no symbol `{name}`; a Rust static needs `#[no_mangle]`. The module has {}:{}",
                variables.len(),
                known.collect::<String>()
            )));
        };
        let sizes = format!(
            "`{spec}` has {} bytes, and the symbol `{name}` has {}",
            spec.bytes(),
            symbol.bytes
        );
        if spec.bytes() > symbol.bytes {
            return Err(Error::Name(sizes));
        }
        if spec.bytes() < symbol.bytes {
            self.warnings
                .push(sizes + "; the rest keeps its initial value");
        }
        self.symbols.push((name.to_owned(), symbol, spec));
        Ok(())
    }

    /// What is allowed, and is probably a mistake.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Where in [`Inspection::data`] a buffer will be. `name` is an argument's number, from 1, a
    /// parameter's name, or a symbol that has been set.
    ///
    /// # Errors
    /// Lists the names that exist.
    pub fn position(&self, name: &str) -> Result<usize, Error> {
        let buffers = self
            .buffers()
            .map(|(number, name)| [Some(number.to_string()), name]);
        let symbols = self.symbols.iter().filter(|(.., spec)| spec.is_buffer());
        let symbols = symbols.map(|(name, ..)| [Some(name.clone()), None]);
        let names: Vec<Vec<String>> = buffers
            .chain(symbols)
            .map(|names| names.into_iter().flatten().collect())
            .collect();
        names.iter().position(|names| names.iter().any(|known| known == name)).ok_or_else(|| {
            let known: Vec<_> = names.iter().map(|names| names.join(" or ")).collect();
            Error::Name(format!(
                "`{name}` is no buffer of this launch; arguments count from 1, and its buffers are [{}]",
                known.join(", ")
            ))
        })
    }

    /// The number and the name of each argument that is a buffer.
    fn buffers(&self) -> impl Iterator<Item = (usize, Option<String>)> {
        let specs = &self.arguments.specs;
        let named = (1..).zip(self.signature.argument_names(specs)).zip(specs);
        named.filter_map(|(named, spec)| spec.is_buffer().then_some(named))
    }

    /// Makes the data, runs the kernel, and reads the data back.
    ///
    /// # Errors
    /// Where the data cannot be read, or is too large.
    pub fn run(mut self) -> Result<Inspection, Error> {
        let arguments = self.arguments.arguments()?;
        let names: Vec<String> = self
            .buffers()
            .map(|(number, name)| name.unwrap_or(format!("argument {number}")))
            .collect();
        let mut addresses = Vec::new();
        for (buffer, name) in arguments.iter().filter_map(Argument::as_buffer).zip(&names) {
            let address = self.memory.allocate(DEVICE, buffer.bytes.len() as u64)?;
            self.memory.set_name(address, name)?;
            upload(&mut self.memory, address, buffer)?;
            addresses.push(address);
        }
        self.launch.parameters = self.signature.pack(&arguments, &addresses);
        let contents = arguments.into_iter().filter_map(Argument::into_buffer);
        let mut buffers: Vec<_> = (names.into_iter().zip(addresses).zip(contents))
            .map(|((name, address), contents)| DeviceData {
                name,
                address,
                contents,
            })
            .collect();

        let mut symbols = Vec::new();
        for ((name, Symbol { address, .. }, spec), number) in self.symbols.into_iter().zip(1..) {
            match spec.make(self.arguments.seed.wrapping_add(number))? {
                Argument::Scalar(bytes) => self.memory.write(address, &bytes)?,
                Argument::Buffer(contents) => {
                    upload(&mut self.memory, address, &contents)?;
                    symbols.push(DeviceData {
                        name,
                        address,
                        contents,
                    });
                }
            }
        }

        let mut report = self.module.launch(&mut self.memory, &self.launch)?;
        for finding in &mut report.findings {
            finding.kernel.clone_from(&self.signature.name);
            finding.message = with_plain_names(&finding.message);
        }
        for data in buffers.iter_mut().chain(&mut symbols) {
            self.memory.read(data.address, &mut data.contents.bytes)?;
        }
        let costs = explain::costly_lines(&report);
        Ok(Inspection {
            signature: self.signature,
            report,
            costs,
            buffers,
            symbols,
        })
    }
}

/// The emulator quotes symbols as the PTX has them, and nvcc mangles those.
fn with_plain_names(message: &str) -> String {
    let pieces: Vec<_> = message.split('`').map(plain_name).collect();
    pieces.join("`")
}

fn upload(memory: &mut Memory, address: u64, buffer: &Buffer) -> Result<(), Error> {
    if buffer.is_initialized {
        memory.write(address, &buffer.bytes)?;
    }
    Ok(())
}
