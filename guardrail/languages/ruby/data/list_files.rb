# Resolves gems as `gem install` would, and prints what each one offers to `require`, as JSON.
# The gems are downloaded and unpacked. None is installed, so none of their code runs.
require "fileutils"
require "json"
require "rubygems/package"
require "rubygems/remote_fetcher"
require "zlib"

# Plain files only, since a chain of links could lead out of the folder.
def unpack(archive, home)
  File.open(archive, "rb") do |outer|
    Gem::Package::TarReader.new(outer).seek("data.tar.gz") do |data|
      Gem::Package::TarReader.new(Zlib::GzipReader.new(data)).each do |entry|
        path = File.absolute_path(entry.full_name, home)
        next unless entry.file? && path.start_with?("#{home}/")

        FileUtils.mkdir_p(File.dirname(path))
        File.binwrite(path, entry.read)
      end
    end
  end
end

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
    home = File.join(folder, File.basename(name))
    unpack(archive, home)
    roots = package.spec.raw_require_paths.map { |root| File.absolute_path(root, home) }
    inside = roots.select { |root| "#{root}/".start_with?("#{home}/") }
    File.delete(archive)
    [found.name, found.version.to_s, files, is_compiled, inside]
  end
rescue Gem::Exception => error
  abort error.message
end
puts JSON.generate(listing)
