# Resolves gems as `gem install` would, and prints what each one offers to `require`, as JSON.
# The gems are downloaded and read as archives. None is installed, so none of their code runs.
require "json"
require "rubygems/package"
require "rubygems/remote_fetcher"

folder, sources, wanted = JSON.parse($stdin.read)
indexes = sources.to_h { |url| [Gem::Resolver::APISet.new("#{url}/info/"), url] }
needs = wanted.map { |name, versions| Gem::Dependency.new(name, *versions) }

begin
  chosen = Gem::Resolver.new(needs, Gem::Resolver.compose_sets(*indexes.keys)).resolve
  listing = chosen.map do |request|
    found = request.spec
    name = Gem::NameTuple.new(found.name, found.version, found.platform).full_name
    archive = File.join(folder, "download.gem")
    url = "#{indexes.fetch(found.set)}/gems/#{name}.gem"
    File.binwrite(archive, Gem::RemoteFetcher.fetcher.fetch_path(Gem::Uri.new(url).to_s))
    package = Gem::Package.new(archive)
    files = package.spec.raw_require_paths.flat_map do |root|
      start = root == "." ? "" : "#{root.chomp("/")}/"
      package.contents.filter_map { |file| file.delete_prefix(start) if file.start_with?(start) }
    end
    is_compiled = package.spec.extensions.any?
    File.delete(archive)
    [found.name, found.version.to_s, files, is_compiled]
  end
rescue Gem::Exception => error
  abort error.message
end
puts JSON.generate(listing)
