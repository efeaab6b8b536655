// FAULTY_METHOD is "module Class.method". After the signal SIGUSR2, its next call throws.
const [specifier, path] = process.env.FAULTY_METHOD.split(" ");
const [className, name] = path.split(".");
const { prototype } = (await import(specifier))[className];
const original = prototype[name];

process.once("SIGUSR2", () => {
  prototype[name] = () => {
    prototype[name] = original;
    throw new RangeError("a made-up fault");
  };
  process.stderr.write("armed\n");
});
