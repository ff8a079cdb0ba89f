# Calls methods, or runs minitest's tests, inside the sandbox. gates/_runs.py has the protocol.
# The code's own top-level methods may hide Kernel's, so those are called by their full names.
require "json"
require "set"

Module.new do
  extend self

  @request = JSON.parse(File.read(ENV["GUARDRAIL_REQUEST"]), allow_nan: true, max_nesting: false)
  File.delete(ENV.delete("GUARDRAIL_REQUEST"))
  @channel = STDOUT.dup
  @channel.sync = STDOUT.sync = true
  @skipped = @request["skip"].to_set
  @tests = @request.fetch("tests", []).to_h { |path| [File.expand_path(path), path] }
  @started = Time.now

  def tell(**event)
    @started = Time.now if event.key?(:start)
    @channel.write("#{@request["mark"]}#{JSON.generate(event, allow_nan: true)}\n")
  end

  def described(error)
    kind = error.is_a?(SystemExit) ? "SystemExit" : error.class.name
    said = "#{kind}: #{error.message}".dup.force_encoding("UTF-8").scrub
    own = (error.backtrace || []).select { |line| line.start_with?(ENV["GUARDRAIL_ROOT"]) }
    { error: said, trace: [said, *own.first(4)].join("\n") }
  end

  def attempt(name)
    return if @skipped.include?(name)

    tell(start: name)
    result = begin
      yield
    rescue Exception => error
      described(error)
    end
    tell(end: name, **result)
    result
  end

  # As JSON holds it. Raises for what it cannot.
  def plain(value)
    case value
    when nil, true, false, Integer, Float, String, Symbol then value
    when Hash then value.transform_values { |each| plain(each) }
    when Set then value.sort.map { |each| plain(each) }
    when Array then value.map { |each| plain(each) }
    else Kernel.raise TypeError
    end
  end

  def find(path)
    *owners, name = path.split(/\.|::/)
    owner = owners.empty? ? TOPLEVEL_BINDING.receiver : Object.const_get(owners.join("::"))
    owner = owner.new if owner.is_a?(Class) && !owner.respond_to?(name)
    found = Kernel.instance_method(:method).bind_call(owner, name)
    found unless found.owner == Kernel
  rescue NameError
    nil
  end

  def call(path, arguments)
    found = find(path) or return { status: "missing", problem: "found no method `#{path}`" }
    value = found.call(*arguments)
    begin
      { value: JSON.parse(JSON.generate([plain(value)], allow_nan: true), allow_nan: true)[0] }
    rescue StandardError, SystemStackError
      { status: "unknown", problem: "gave what is not JSON (#{value.class})" }
    end
  end

  def in_test?(line) = @tests.keys.any? { |path| line&.start_with?("#{path}:") }

  # Whether the test is at fault itself, or the code lacks what it uses, or it just failed.
  def blamed(error)
    result = described(error)
    broken = result.merge(status: "unknown", problem: "is broken: #{result[:error][/.{0,200}/]}")
    return broken if error.is_a?(SyntaxError) && in_test?(error.message[%r{/.*}])
    return result unless error.is_a?(NameError) && in_test?(error.backtrace&.first)
    return result if error.message.include?("for nil")

    is_slip = error.message.match?(/local variable|method .(?:assert|refute|must_|expect|stub)/)
    is_slip || error.name == :MiniTest ? broken : result.merge(status: "missing")
  end

  def load_tests(path)
    if File.read(path).scrub.match?(%r{\bRSpec\b|["'](?:rspec|test/unit|test-unit)["']})
      return { status: "unknown", problem: "is written for another runner than minitest" }
    end

    Kernel.require(path)
    { loaded: true }
  rescue Exception => error
    blamed(error)
  end

  def skip_of(error)
    root = ENV["GUARDRAIL_ROOT"]
    paths = error.backtrace.filter_map { |line| line[root.size..][/[^:]*/] if line.start_with?(root) }
    return { skipped: true } if paths.all?(/(?<![a-z])(?:test|spec)/)

    { status: "unknown", problem: "was skipped by the code itself" }
  end

  def outcome_of(result)
    return skip_of(result.failure) if result.skipped?
    return {} if result.passed?

    failure = result.failure
    failure.is_a?(Minitest::UnexpectedError) ? blamed(failure.error) : described(failure)
  end

  def watch(main)
    Kernel.loop do
      Kernel.sleep(@request["seconds"] / 25.0)
      next if Time.now - @started < @request["seconds"] / 2.0

      tell(in_test: in_test?(main.backtrace.first))
    end
  end

  def run_tests
    Thread.new(Thread.current) { |main| watch(main) }
    Minitest.seed = 0 if Minitest.respond_to?(:seed=)
    @tests.each { |path, name| attempt("loading #{name}") { load_tests(path) } }
    suites = Minitest::Runnable.runnables
    suites.each_with_index do |suite, number|
      twin = suites.first(number).any? { |each| each.name == suite.name } ? " (#{number})" : ""
      suite.runnable_methods.sort.each do |test|
        attempt("#{suite.name}#{twin}##{test}") { outcome_of(suite.new(test).run) }
      end
    end
  end

  def main
    unless @tests.empty?
      require "minitest"
      %w[minitest/spec minitest/mock].each { |part| require(part) if Gem.find_files(part).any? }
    end
    if (code = @request["code"])
      return if attempt("loading the code") { Kernel.require(code).then { { loaded: true } } }[:error]
    end
    @request.fetch("calls", []).each { |name, path, arguments| attempt(name) { call(path, arguments) } }
    run_tests unless @tests.empty?
  end

  main
  tell(done: true)
  Process.exit!(0)
end
