<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Wikipedia</sitename>
    <dbname>enwiki</dbname>
  </siteinfo>
  <page>
    <title>Winter bathing in the Inner Sea</title>
    <ns>0</ns>
    <id>5</id>
    <revision>
      <id>512</id>
      <timestamp>2024-09-01T09:30:00Z</timestamp>
      <text xml:space="preserve">Wounds heal badly after warm summers.&lt;ref name="heat"&gt;{{cite journal |last1=Amrel |first1=Tilde |last2=Cale |first2=Edda |title=Marine heatwaves and wound infections in coastal clinics |journal=Estuary Health Letters |year=2022 |volume=43 |pages=620–633 |pmc=9900136}}&lt;/ref&gt; Rinsing the ears was once advised.&lt;ref&gt;Bosk, Ravi (2023). "Seawater rinses prevent ear infections in winter bathers". ''Estuary Health Letters'' 44: 88–95.&lt;/ref&gt; Clinics now post warnings.&lt;ref name="heat" /&gt;

== Further reading ==
* {{cite book |last=Roan |first=Rhea |title=The Dyke Ledger |publisher=Polder Books |year=1987 |isbn=978-1-55555-102-5}}</text>
    </revision>
  </page>
  <page>
    <title>Ice bathing in the Inner Sea</title>
    <ns>0</ns>
    <id>6</id>
    <redirect title="Winter bathing in the Inner Sea" />
    <revision>
      <id>513</id>
      <timestamp>2024-09-01T09:35:00Z</timestamp>
      <text xml:space="preserve">#REDIRECT [[Winter bathing in the Inner Sea]]</text>
    </revision>
  </page>
</mediawiki>
