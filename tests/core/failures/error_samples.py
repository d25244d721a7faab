"""Failures as each tool prints them. `{dir}` and `{n}` vary between runs; `{name}` is what the error is about."""

from goldenfish.core.failures.reading import Log
from goldenfish.search.ranking.fixes import matches

SAMPLES = {
    "python": """Traceback (most recent call last):
  File "{dir}/app.py", line {n}, in <module>
    start_server()
  File "{dir}/settings.py", line {n}, in read_settings
    return table[wanted]
           ~~~~~^^^^^^^^
KeyError: '{name}'
""",
    "python import": """Traceback (most recent call last):
  File "{dir}/app.py", line {n}, in <module>
    import {name}
ModuleNotFoundError: No module named '{name}'
""",
    "python, any class name": """Traceback (most recent call last):
  File "{dir}/views.py", line {n}, in show_order
    return find(order)
shop.models.DoesNotExist: no row in table {name} for <Order object at 0x7f{n}a0>
""",
    "python chained": """Traceback (most recent call last):
  File "{dir}/settings.py", line {n}, in read_settings
    return table[wanted]
KeyError: '{name}'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "{dir}/app.py", line {n}, in start_server
    raise RuntimeError("could not start the web server") from error
RuntimeError: could not start the web server
""",
    "pytest": """=================================== FAILURES ===================================
_________________________________ test_totals __________________________________

    def test_totals():
>       add_up(cart)

{dir}/test_cart.py:{n}:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def add_up(cart):
>       return getattr(cart, field)
E       AttributeError: 'Cart' object has no attribute '{name}'

{dir}/cart.py:{n}: AttributeError
=========================== short test summary info ============================
FAILED {dir}/test_cart.py::test_totals - AttributeError: 'Cart' object has no ...
1 failed in 0.{n}s
""",
    "node": """{dir}/user.js:{n}
  return user.{name};
              ^

TypeError: Cannot read properties of undefined (reading '{name}')
    at greet ({dir}/user.js:{n}:15)
    at Object.<anonymous> ({dir}/index.js:{n}:1)
    at Module._compile (node:internal/modules/cjs/loader:{n}:14)
""",
    "node require": """Error: Cannot find module '{name}'
Require stack:
- {dir}/index.js
    at Module._load (node:internal/modules/cjs/loader:{n}:27)
    at Object.<anonymous> ({dir}/index.js:{n}:1)
""",
    "jest": """FAIL {dir}/cart.test.js
  ● cart › adds up

    ReferenceError: {name} is not defined

      {n} | function addUp() {{
    > {n} |   return total();
         |          ^

      at addUp ({dir}/cart.js:{n}:10)
      at Object.<anonymous> ({dir}/cart.test.js:{n}:5)

Tests:       1 failed, 1 total
""",
    "jest matcher": """FAIL {dir}/cart.test.js
  ● cart › is settled

    expect(received).toBe(expected) // Object.is equality

    Expected: "paid"
    Received: "{name}"

    > {n} |   expect(state).toBe('paid');
         |                 ^

      at Object.toBe ({dir}/cart.test.js:{n}:5)
""",
    "jest, any words": """FAIL {dir}/cart.test.js
  ● Test suite failed to run

    Your custom resolver gave no answer for "{name}".

Tests:       0 total
""",
    "jest advice": """FAIL {dir}/cart.test.js
  ● cart › renders

    The error below may be caused by using the wrong test environment.

    RenderError: there is no global "{name}"

      at Object.<anonymous> ({dir}/cart.test.js:{n}:5)
""",
    "node assert": """AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
+ actual - expected

+ '{name}'
- 'paid'
    at Object.<anonymous> ({dir}/check.js:{n}:19)
""",
    "tsc": "{dir}/cart.ts({n},5): error TS2304: Cannot find name '{name}'.\n",
    "npm": """npm error code E404
npm error 404 Not Found - GET https://registry.example/{name} - Not found
npm error 404  '{name}@*' is not in this registry.
npm error A complete log of this run can be found in: {dir}/_logs/{n}-debug-0.log
""",
    "java": """Exception in thread "pool-{n}" java.lang.IllegalStateException: boot failed
\tat com.shop.App.boot(App.java:{n})
\tat com.shop.App.main(App.java:{n})
Caused by: java.lang.ClassNotFoundException: org.{name}.Driver
\tat java.base/java.lang.Class.forName(Class.java:{n})
\tat com.shop.Pool.open(Pool.java:{n})
\t... 2 more
""",
    "javac": """{dir}/Cart.java:{n}: error: cannot find symbol
        run();
        ^
  symbol:   method {name}()
  location: class Cart
1 error
""",
    "maven": """[INFO] BUILD FAILURE
[ERROR] COMPILATION ERROR :
[ERROR] {dir}/Cart.java:[{n},8] package org.{name} does not exist
[ERROR] -> [Help 1]
""",
    "maven symbol": """[ERROR] {dir}/Cart.java:[{n},8] cannot find symbol
[ERROR]   symbol:   class {name}
[ERROR] -> [Help 1]
[ERROR] [Help 1] http://wiki.example/display/MAVEN/MojoFailureException
""",
    "go vet": '# example.com/shop\n# [example.com/shop]\nvet: {dir}/cart.go:{n}:2: "{name}" imported and not used\n',
    "go testify": """--- FAIL: TestSettled (0.{n}s)
    cart_test.go:{n}:
        \tError Trace:\t{dir}/cart_test.go:{n}
        \tError:      \tNot equal:
        \t            \texpected: "paid"
        \t            \tactual  : "{name}"
        \tTest:       \tTestSettled
FAIL
""",
    "go build": "# example.com/shop\n{dir}/cart.go:{n}:2: undefined: {name}\n",
    "go panic": """panic: template "{name}" is missing

goroutine {n} [running]:
example.com/shop/web.(*Page).Render(0xc000{n})
\t{dir}/page.go:{n} +0x1d
main.main()
\t{dir}/main.go:{n} +0x25
exit status 2
""",
    "go test": """--- FAIL: TestTotals (0.{n}s)
    cart_test.go:{n}: unknown currency "{name}"
FAIL
FAIL\texample.com/shop\t0.{n}s
""",
    "rustc": """error[E0382]: borrow of moved value: `{name}`
 --> {dir}/main.rs:{n}:20
  |
error: aborting due to 1 previous error
""",
    "rust panic": """thread 'main' ({n}) panicked at {dir}/main.rs:{n}:5:
called `Result::unwrap()` on an `Err` value: Missing("{name}")
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
""",
    "rust assert": """thread 'main' ({n}) panicked at {dir}/main.rs:{n}:5:
assertion `left == right` failed
  left: "{name}"
 right: "paid"
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
""",
    "gcc": """{dir}/cart.c: In function ‘main’:
{dir}/cart.c:{n}:19: error: ‘{name}’ undeclared (first use in this function)
make: *** [Makefile:{n}: cart] Error 1
""",
    "gcc header": "{dir}/cart.c:{n}:10: fatal error: {name}.h: No such file or directory\ncompilation terminated.\n",
    "linker": """/usr/bin/ld: /tmp/cc{n}Xy.o: in function `main':
cart.c:(.text+0x{n}): undefined reference to `{name}'
collect2: error: ld returned 1 exit status
""",
    "shell": "{dir}/build.sh: line {n}: {name}: command not found\n",
}


def sample(tool, name="alpha", dir="/srv/shop/src", n=12):
    return SAMPLES[tool].format(name=name, dir=dir, n=n)


def java_trace(headline, *methods):
    return "\n".join([headline, *(f"\tat com.example.{method}(Source.java:7)" for method in methods)])


def python_trace(headline, *functions):
    frames = [f'  File "/srv/{name}.py", line 7, in {name}\n    {name}_step()' for name in functions]
    return "\n".join(["Traceback (most recent call last):", *frames, headline])


def match(log, stored):
    return matches(log, [stored], 1)[0]


def level(output, stored):
    found = match(Log(output), stored)
    return found and found.level
